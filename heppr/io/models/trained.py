"""A trained model under its name, with its inputs and the columns that it provides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from heppr.columns import Array
from heppr.errors import ConfigError
from heppr.expressions import Expression, predicted
from heppr.expressions.providers import indexable
from heppr.io.models import formats, functions
from heppr.io.models.formats import Content, blaming
from heppr.io.models.inputs import check_inputs, own_inputs
from heppr.io.models.predictor import Predictor, Unusable, predict_in_blocks


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A provider of columns. It pickles with its content, so a worker needs no access to the file.

    Attributes
    ----------
    inputs
        The texts of the expressions that feed it.
    alternatives
        For each input, the name of a column that holds it ready, as in TMVA's own trees. It is a name and no
        expression. Empty if the inputs were listed by the user.
    columns
        The names that it provides, each with the position of its output.
    """

    name: str
    inputs: tuple[str, ...]
    alternatives: tuple[str, ...]
    columns: dict[str, int]
    output_count: int
    source: Any = field(repr=False)
    """A file's `Content`, or the function that stands in for it."""

    @property
    def replaces_spaces(self) -> bool:
        """Whether an underscore in the name of an input may stand for a space."""
        return _predictor(self.source).replaces_spaces

    @property
    def fingerprint(self) -> str | None:
        """A hash of the content, or None for a function, which can change unseen."""
        return self.source.digest if isinstance(self.source, Content) else None

    def predict(self, columns: Sequence[Array], /) -> Array:
        """Return a row of all outputs for each entry. Threads may call it at once."""
        with blaming(f"the model {self.name!r}"):
            outputs = predict_in_blocks(_predictor(self.source), columns)
            if outputs.shape[1] != self.output_count:
                raise Unusable(
                    f"It gives {outputs.shape[1]} outputs for each entry, not {self.output_count}. Name each of them"
                    " under 'outputs'."
                )
        return outputs

    def expression_of(self, inputs: Sequence[Expression]) -> dict[str, Expression]:
        """Return what to substitute for the model's names. With several outputs, its own name awaits an index."""
        outputs = {column: predicted(self, position, inputs, name=column) for column, position in self.columns.items()}
        whole = indexable(self.name, list(outputs.values())) if len(outputs) > 1 else next(iter(outputs.values()))
        return {**outputs, self.name: whole}


def load_model(
    name: str, file: Path | None, function: Any = None, inputs: Sequence[str] = (), outputs: Sequence[str] = ()
) -> TrainedModel:
    """Load a model from a file, or take a callable or a fitted estimator, and check its inputs and outputs.

    Both default to those that the model names.
    """
    with blaming(f"the model {name!r}" + (f" in {file}" if file else "")):
        if file is not None:
            source = formats.read(file)
        else:
            source = Content.of(saved) if (saved := functions.saved_booster(function)) else function
        predictor = _predictor(source)
        inputs, alternatives = (inputs, ()) if inputs else own_inputs(predictor)
        check_inputs(name, inputs, predictor)
        if isinstance(source, Content):
            count = count_outputs(predictor, len(inputs))
        else:
            count = functions.output_count(source) or len(outputs) or 1
    return TrainedModel(name, tuple(inputs), alternatives, name_outputs(name, outputs, predictor, count), count, source)


def count_outputs(predictor: Predictor, inputs: int) -> int:
    """Where it is not known, try the model on two entries, which also shows a fault before any data is read."""
    return predictor.output_count or predict_in_blocks(predictor, [np.zeros(2)] * inputs).shape[1]


def name_outputs(model: str, outputs: Sequence[str], predictor: Predictor, count: int) -> dict[str, int]:
    """Return the columns that a model with so many outputs provides, each with its position."""
    only = 1 if predictor.is_classifier and count == 2 else 0 if count == 1 else None
    if only is not None and len(outputs) <= 1:
        return {f"{model}.{outputs[0]}" if outputs else model: only}
    own = predictor.output_names if len(predictor.output_names) == count else ()
    if not outputs:
        return {f"{model}.{own[position]}" if own else f"{model}[{position}]": position for position in range(count)}
    if len(outputs) != count:
        noun = "output" if count == 1 else "outputs"
        raise ConfigError(f"The model {model!r} has {count} {noun}, but 'outputs' lists {len(outputs)}.")
    for position, output in enumerate(outputs):
        if outputs.index(output) != position:
            raise ConfigError(f"The model {model!r} has {output!r} twice in 'outputs'.")
        if output in own and own[position] != output:
            raise ConfigError(
                f"The outputs of the model {model!r} are in another order than its own: {', '.join(own)}."
            )
    return {f"{model}.{output}": position for position, output in enumerate(outputs)}


def _predictor(source: Any) -> Predictor:
    return source.predictor if isinstance(source, Content) else functions.load(source)
