"""TMVA's output: a TestTree and a TrainTree, whose branches after `weight` are the methods."""

import re

import numpy as np

from heppr.columns import Array
from heppr.expressions.lists import flatten
from heppr.io import InputFile
from heppr.starter.clues import explained, varies
from heppr.starter.draft import Draft, column, equals, title, variable
from heppr.starter.preview import Preview
from heppr.starter.weights import add_weight


def propose(preview: Preview) -> Draft | None:
    """Return a classification, a multiclass job or a regression, or None for any other file."""
    names = [name for name, kind in preview.types.items() if not kind.endswith("[]")]
    if not {"classID", "className", "weight"} <= set(names):
        return None
    inputs, outputs = _split(names, preview)
    values = {
        name: flatten(array) for name, array in preview.read(["className", "classID", "weight", *outputs]).items()
    }
    if not (outputs := [name for name in outputs if varies(values[name])]):
        return None
    classes = [str(name) for name in dict.fromkeys(values["className"][np.argsort(values["classID"])])]
    draft = Draft("TMVA's output")
    add_weight(draft, "weight", (values["weight"][values["className"] == name] for name in classes))
    samples = {name: {"name": title(name), "cut": equals("className", name)} for name in classes}
    if len(classes) == 1:
        is_regression = classes == ["Regression"] and inputs
        return _regression(draft, preview, inputs, {name: values[name] for name in outputs}) if is_regression else None
    methods = [name.removesuffix(f".{classes[0]}") for name in outputs]
    if methods := [method for method in methods if all(f"{method}.{name}" in values for name in classes)]:
        scored = [sample | {"score": column(f"{methods[0]}.{name}")} for name, sample in samples.items()]
        draft.add_list("classes", scored, f"other methods: {', '.join(methods[1:])}" if methods[1:] else "")
        _add_variables(draft, preview, inputs)
        return draft
    tree = preview.file.tree or ""
    train = InputFile(preview.file.path, tree.removesuffix("TestTree") + "TrainTree")
    if train.tree in preview.contents.trees and Preview(train, preview.contents).entries:
        if _is_copy(Preview(train, preview.contents), preview, outputs):
            draft.remark("TrainTree is a copy of TestTree, as after a cross-validation, so it tests no overtraining.")
        else:
            draft.add("train", {"tree": train.tree}, "checks for overtraining")
    signal = "Signal" if "Signal" in classes else classes[0]
    draft.add_list("signal", [samples.pop(signal)], "" if signal == "Signal" else "guessed: the first class")
    draft.add_list("background", samples.values())
    draft.add_list("discriminants", [variable(column(name)) for name in outputs], "the trained methods")
    _add_variables(draft, preview, inputs)
    return draft


def _is_copy(train: Preview, test: Preview, outputs: list[str]) -> bool:
    if train.entries != test.entries or not set(outputs) <= train.types.keys():
        return False
    ours, theirs = train.read(outputs), test.read(outputs)
    return all(np.array_equal(flatten(ours[name]), flatten(theirs[name]), equal_nan=True) for name in outputs)


def _add_variables(draft: Draft, preview: Preview, inputs: list[str]) -> None:
    # TMVA draws the variables that it trains on, and no spectator.
    drawn = {found[1] for name in preview.contents.histograms if (found := re.search(r"([^/]+)__.+_Id$", name))}
    numbers = [name for name in inputs if preview.types[name] != "string"]
    if chosen := [name for name in numbers if name in drawn] or numbers:
        draft.add_list("variables", [variable(column(name)) for name in chosen], "their shapes and correlations")


def _split(names: list[str], preview: Preview) -> tuple[list[str], list[str]]:
    """Tell the variables from the methods' outputs: by the methods' folders, or else by their order."""
    folders = {found[1] for name in preview.contents.histograms if (found := re.search("Method_[^/]+/([^/]+)/", name))}
    later = names[names.index("weight") + 1 :]
    named = [name for name in names if name in folders or name.partition(".")[0] in folders]
    # A method without histograms is still found by its place, unless the branches have been reordered.
    outputs = later if set(named) <= set(later) else named
    inputs = [name for name in names if name not in {*outputs, "classID", "className", "weight"}]
    return inputs, [name for name in outputs if not (name.startswith("prob_") and name[5:] in outputs)]


def _regression(draft: Draft, preview: Preview, inputs: list[str], outputs: dict[str, Array]) -> Draft:
    # With several targets a method has a leaf for each. A lone target is named only by a histogram.
    targets = [name for name in inputs if any(output.endswith(f".{name}") for output in outputs)]
    plotted = {name.rpartition("/")[2] for name in preview.contents.histograms}
    if targets:
        target = targets[0]
        draft.add("target", column(target), f"other targets: {', '.join(targets[1:])}" if targets[1:] else "")
        predictions = {name: name.removesuffix(f".{targets[0]}") for name in outputs if name.endswith(f".{targets[0]}")}
    else:
        known = [name for name in inputs if f"{name}__Regression_target_Id" in plotted]
        fits = {
            name: max(explained(flatten(values), output) for output in outputs.values())
            for name, values in preview.read(known or inputs).items()
        }
        target = max(fits, key=fits.__getitem__)
        draft.add("target", column(target), "" if known else "guessed: the methods follow it")
        predictions = {name: name for name in outputs}
    draft.add_list("predictions", [variable(column(name), method) for name, method in predictions.items()])
    _add_variables(draft, preview, [name for name in inputs if name not in {*targets, target}])
    return draft
