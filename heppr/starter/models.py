"""Trained models beside the files: their outputs become the scores of the configuration."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heppr.expressions import names, parse
from heppr.io.models import formats
from heppr.io.models.inputs import columns_with_spaces, own_inputs
from heppr.io.models.trained import count_outputs, name_outputs
from heppr.starter import clues
from heppr.starter.draft import BLANK, Draft, YamlKey, column, listed, variable
from heppr.starter.preview import Preview
from heppr.starter.weights import guess_weight

_REGRESSION = re.compile(r"regression|reg:(?!logistic)")


@dataclass(frozen=True)
class ProposedModel:
    """A model's name and keys in the configuration, and the expressions of its outputs."""

    name: str
    keys: dict[str, Any]
    note: str
    outputs: list[str]
    is_regression: bool


def read_models(paths: Sequence[str], columns: Collection[str]) -> list[ProposedModel]:
    """Name each model after its file, and check its inputs against the columns that the files have."""
    models: list[ProposedModel] = []
    for path in paths:
        name = re.sub(r"\W", "_", Path(path).name.partition(".")[0], flags=re.ASCII)
        name = name if name[:1].isalpha() else f"model_{name}"
        while name in {*(taken.partition(".")[0] for taken in columns), *(model.name for model in models)}:
            name += "_model"
        models.append(_read(path, name, columns))
    return models


def _read(path: str, name: str, columns: Collection[str]) -> ProposedModel:
    with formats.blaming(f"the model in {path}"):
        predictor = formats.read(Path(path)).predictor
        count = predictor.input_count
        named = predictor.named_arrays
        arrays = list(named.shapes) if named and named.are_needed else []
        outputs = name_outputs(
            name, (), predictor, count_outputs(predictor, count or 0, arrays) if count or arrays else 1
        )
    own, alternatives = own_inputs(predictor)
    inputs = [
        _input(text, other, columns, predictor.replaces_spaces) for text, other in zip(own, alternatives, strict=True)
    ]
    keys: dict[str, Any] = {"file": path}
    note = ""
    if arrays:
        keys["inputs"] = {array: column(array) if array in columns else BLANK for array in arrays}
        if lacking_arrays := [array for array in arrays if array not in columns]:
            note = f"the files have no column for {listed(lacking_arrays)}"
    elif not own:
        keys["inputs"], note = [BLANK] * (count or 1), "the file does not name its inputs: list them as in the training"
    elif BLANK in inputs:
        lacking = (text for text, found in zip(own, inputs, strict=True) if found == BLANK)
        keys["inputs"], note = inputs, f"the files have no column for {listed(lacking)}"
    expressions = [output if output.startswith(f"{name}[") else column(output) for output in outputs]
    return ProposedModel(name, keys, note, expressions, _REGRESSION.search(predictor.kind) is not None)


def _input(text: str, alternative: str, columns: Collection[str], replaces_spaces: bool) -> str:
    """Return the model's own expression if the files can give it, or else the column that stands in for it."""
    if names(parse(text)) <= set(columns):
        return text
    if alternative in columns:
        return column(alternative)
    matches = columns_with_spaces(alternative, columns) if replaces_spaces else []
    return column(matches[0]) if len(matches) == 1 else BLANK


def propose_target(preview: Preview) -> Draft:
    """Return a regression that has no predictions yet."""
    numbers = [name for name, kind in preview.types.items() if kind.startswith("float")]
    named = [name for name in numbers if clues.suggests(name, clues.TRUTH) and not clues.suggests(name, clues.WEIGHT)]
    draft = Draft("a regression")
    if first := (named or numbers)[:1]:
        guess_weight(draft, preview, preview.read(first)[first[0]])
    if len(named) == 1:
        draft.add("target", column(named[0]), "guessed from its name")
    else:
        draft.add("target", BLANK, f"among {listed(map(column, named or numbers))}")
    draft.add_list("predictions", [])
    return draft


def add_models(draft: Draft, models: Sequence[ProposedModel]) -> None:
    """Declare the models, and put their outputs first among the scores."""
    if classes := draft.find("classes"):
        _score_classes(draft, classes, models)
    elif scores := draft.find("discriminants") or draft.find("predictions"):
        if scores.is_makeshift:
            scores.items, scores.note, scores.remarks = [], "", []
        scores.items[:0] = map(_one_score, models)
    items = [({model.name: model.keys}, model.note) for model in models]
    draft.keys.append(YamlKey("models", items=items, is_mapping=True))


def _one_score(model: ProposedModel) -> tuple[Any, str]:
    if len(model.outputs) == 1:
        return variable(model.outputs[0]), ""
    return {"name": model.name, "expression": BLANK}, f"one or a formula of {listed(model.outputs)}"


def _score_classes(draft: Draft, classes: YamlKey, models: Sequence[ProposedModel]) -> None:
    samples = [sample for sample, _ in classes.items]
    labels = [sample["name"] for sample in samples]
    stored = {sample["name"]: sample.pop("score") for sample in samples}
    classes.note, classes.remarks = "", []
    draft.add_list("classifiers", [])
    for model in models:
        draft.add_item({"name": model.name, "scores": _by_class(model, labels)}, _outputs_note(model, labels))
    if BLANK not in stored.values():
        draft.add_item({"name": "stored scores", "scores": stored}, "guessed: the scores in the files")


def _by_class(model: ProposedModel, labels: list[str]) -> dict[str, str]:
    by_name = {label: column(f"{model.name}.{label}") for label in labels}
    if set(by_name.values()) <= set(model.outputs):
        return by_name
    return dict(zip(labels, model.outputs if len(model.outputs) == len(labels) else [BLANK] * len(labels), strict=True))


def _outputs_note(model: ProposedModel, labels: list[str]) -> str:
    if len(model.outputs) == len(labels):
        return "guessed: which output is which class"
    return f"for {len(labels)} classes it has the outputs {listed(model.outputs)}"
