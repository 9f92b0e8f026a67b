"""Files of no known layout: the likely label, scores, target and weight, from names and values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from heppr.columns import Array, Booleans, Column, Jagged
from heppr.starter import clues
from heppr.starter.clues import suggests, varies, words
from heppr.starter.draft import Draft, column, equals, title, variable
from heppr.starter.preview import Preview, flat

_MOST_COLUMNS = 300
_MOST_CLASSES = 20
_MOST_NAMED_SCORES = 8
_MOST_UNNAMED_SCORES = 3
# A score that lies low for signal by fewer standard deviations may do so by chance.
_CLEARLY = 2


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A column, or one place of a column whose lists all have the same length, as a network's outputs do."""

    name: str
    expression: str
    column: Column

    @property
    def values(self) -> Array:
        return flat(self.column)

    @property
    def is_score(self) -> bool:
        # A "p" is a probability only if it lies in [0, 1], and else a momentum.
        is_probability = words(self.name).startswith("p ") and not ((self.values < 0) | (self.values > 1)).any()
        return suggests(self.name, clues.SCORE) or is_probability

    def lines_up_with(self, other: "_Candidate") -> bool:
        if isinstance(self.column, Jagged) and isinstance(other.column, Jagged):
            return self.column.matches(other.column)
        return type(self.column) is type(other.column)


def propose(preview: Preview) -> Draft | None:
    """Return a classification if a column looks like a label, or else a regression; None if neither is likely."""
    candidates = list(_candidates(preview, list(preview.types)))
    labels = [each for each in candidates if _is_discrete(each.values) and not suggests(each.name, clues.SCORE)]
    # The shortest name is the plainest: "label" comes before "label_of_parent".
    named = sorted((each for each in labels if suggests(each.name, clues.LABEL)), key=lambda each: len(each.name))
    flags = [each for each in labels if each.values.dtype.kind != "U" and np.isin(each.values, (0, 1)).all()]
    numbers = [each for each in candidates if each not in named and _is_measurement(each)]

    def drafts() -> Iterator[Draft | None]:
        yield from (_classification(preview, label, numbers) for label in named)
        yield _regression(preview, numbers)
        # A flag with a name that says nothing is taken for a label only beside a score with a name that does.
        yield from (_classification(preview, flag, [each for each in numbers if each.is_score]) for flag in flags)

    return next(filter(None, drafts()), None)


def propose_pair(signal: Preview, background: Preview) -> Draft | None:
    """Return the weight and the discriminants for a signal and a background file; None if they share no score."""
    shared = [name for name in signal.types if name in background.types]
    ours, theirs = ({each.expression: each for each in _candidates(side, shared)} for side in (signal, background))
    numbers, powers = [], []
    for expression in (expression for expression in ours if expression in theirs):
        first, second = ours[expression].values, theirs[expression].values
        both = _Candidate(ours[expression].name, expression, np.concatenate([first, second]))
        is_label = len(np.unique(first)) == len(np.unique(second)) == 1
        # A per-object column that is not named as a score says little about its event.
        if (
            _is_measurement(both)
            and not is_label
            and (both.is_score or not isinstance(ours[expression].column, Jagged))
        ):
            numbers.append(ours[expression])
            powers.append(clues.separation(both.values, np.arange(len(both.values)) < len(first)))
    if not numbers:
        return None
    draft = Draft("a signal and a background sample")
    if name := clues.likely_weight(signal, background):
        weights = (flat(side.read([name])[name]) for side in (signal, background))
        clues.add_weight(draft, column(name), weights, "guessed from its name")
    _add_discriminants(draft, dict(zip(numbers, powers, strict=True)))
    return draft


def _candidates(preview: Preview, names: list[str]) -> Iterator[_Candidate]:
    def is_named(name: str) -> bool:
        return any(suggests(name, role) for role in (clues.SCORE, clues.LABEL, clues.PREDICTION, clues.TRUTH))

    ranked = sorted(names, key=lambda name: (not is_named(name), preview.types[name].endswith("[]")))
    wanted = set(ranked[:_MOST_COLUMNS])
    for name, values in preview.read(name for name in names if name in wanted).items():
        widths: list[int] = np.unique(values.counts).tolist() if isinstance(values, Jagged) else []
        if len(widths) == 1 and widths[0] <= _MOST_CLASSES:
            for index in range(widths[0]):
                yield _Candidate(name, f"{column(name)}[{index}]", flat(values)[index :: widths[0]])
        else:
            yield _Candidate(name, column(name), values)


def _is_discrete(values: Array) -> bool:
    distinct = np.unique(values)
    if not 2 <= len(distinct) <= _MOST_CLASSES:
        return False
    if values.dtype.kind == "U":
        return all(text.isprintable() for text in distinct)
    return bool(np.isfinite(distinct).all() and (distinct == np.round(distinct.astype(float))).all())


def _is_measurement(candidate: _Candidate) -> bool:
    return varies(candidate.values) and not any(suggests(candidate.name, r) for r in (clues.WEIGHT, clues.IDENTIFIER))


def _classification(preview: Preview, label: _Candidate, numbers: list[_Candidate]) -> Draft | None:
    numbers = [each for each in numbers if each is not label and each.lines_up_with(label)]
    if not (numbers := [each for each in numbers if each.is_score or not suggests(each.name, clues.TRUTH)]):
        return None
    masks: dict[Any, Booleans] = {value: label.values == value for value in np.unique(label.values).tolist()}
    samples = {
        value: {
            "name": title(value if isinstance(value, str) else f"{label.name} {int(value)}"),
            "cut": equals(label.expression, value),
        }
        for value in masks
    }
    draft = Draft(f"a table with the label {label.expression}")
    clues.guess_weight(draft, preview, masks.values(), label.column)
    scores = [each for each in numbers if each.is_score]
    if 2 < len(masks) <= len(scores):
        best = {value: max(scores, key=lambda each: clues.separation(each.values, masks[value])) for value in masks}
        if len(set(best.values())) == len(masks):
            classes = [samples[value] | {"score": best[value].expression} for value in masks]
            draft.add_list("classes", classes, "guessed: each class has the score that separates it best")
            return draft
    signal = _signal_value(label.name, list(masks))
    note = "guessed: the label, and which of its values is signal"
    if len(masks) == 2 and _is_reversed(label, scores, masks[signal]):
        signal = next(value for value in masks if value != signal)
        note = "guessed: the label, and that signal is the value with the higher scores"
    if len(masks) == 2:
        for value, sample in samples.items():
            sample["name"] = "signal" if value == signal else "background"
    draft.add_list("signal", [samples.pop(signal)], note)
    draft.add_list("background", samples.values())
    _add_discriminants(draft, {each: clues.separation(each.values, masks[signal]) for each in numbers})
    return draft


def _signal_value(name: str, values: list[Any]) -> Any:
    if isinstance(values[0], str):
        return max(
            reversed(values), key=lambda text: (suggests(text, clues.SIGNAL), not suggests(text, clues.BACKGROUND))
        )
    if suggests(name, clues.BACKGROUND):
        return values[0]
    return 1 if 1 in values and "flavo" not in name.lower() else values[-1]


def _is_reversed(label: _Candidate, scores: list[_Candidate], is_signal: Booleans) -> bool:
    """Whether the scores put the supposed signal low, with no name to vouch for it. TMVA's signal is often class 0."""
    if label.values.dtype.kind == "U" or any(suggests(label.name, role) for role in (clues.SIGNAL, clues.BACKGROUND)):
        return False
    powers = [clues.separation(each.values, is_signal) for each in scores if not suggests(each.name, clues.BACKGROUND)]
    return bool(powers) and min(powers) < -_CLEARLY and max(powers) < _CLEARLY


def _add_discriminants(draft: Draft, powers: dict[_Candidate, float]) -> None:
    ranked = sorted(powers, key=lambda each: (-round(abs(powers[each]), 3), -powers[each]))
    named = [each for each in ranked if each.is_score]
    chosen = [each for each in named or ranked if each.lines_up_with((named or ranked)[0])]
    chosen = chosen[: _MOST_NAMED_SCORES if named else _MOST_UNNAMED_SCORES]
    is_low = {each: powers[each] < -_CLEARLY for each in chosen}
    note = "guessed from their names" if named else "guessed: no name suggests a score, and these separate best"
    draft.add_list(
        "discriminants",
        [variable(each.expression, signal_is="low") if is_low[each] else variable(each.expression) for each in chosen],
        note + "; signal_is from the values" * any(is_low.values()),
    )
    if others := [each.expression for each in ranked if each not in chosen and abs(powers[each]) > _CLEARLY]:
        draft.remark(f"left out, though they also separate: {', '.join(others[:_MOST_NAMED_SCORES])}")


def _regression(preview: Preview, numbers: list[_Candidate]) -> Draft | None:
    numbers = [each for each in numbers if not suggests(each.name, clues.UNCERTAINTY)]
    predictions = [each for each in numbers if suggests(each.name, clues.PREDICTION)]
    fits: dict[_Candidate, dict[_Candidate, float]] = {}
    for target in (each for each in numbers if each not in predictions):
        is_truth, own_words = suggests(target.name, clues.TRUTH), set(words(target.name).split())
        for each in predictions:
            if each.lines_up_with(target) and (is_truth or own_words & set(words(each.name).split())):
                fit = clues.explained(target.values, each.values)
                if fit > 0:
                    fits.setdefault(target, {})[each] = fit
    if not fits:
        return None
    target = max(fits, key=lambda each: (suggests(each.name, clues.TRUTH), max(fits[each].values())))
    draft = Draft("a regression")
    clues.guess_weight(draft, preview, [np.ones(len(target.values), bool)], target.column)
    draft.add("target", target.expression, "guessed from its name and values")
    chosen = [variable(each.expression) for each in fits[target]]
    draft.add_list("predictions", chosen, "guessed: they follow the target")
    return draft
