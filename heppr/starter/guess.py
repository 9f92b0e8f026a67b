"""Files of no known layout: the likely label, scores, target and weight, from names and values."""

from collections.abc import Sequence

import numpy as np

from heppr.columns import Jagged
from heppr.starter import clues
from heppr.starter.candidates import Candidate, candidates_of
from heppr.starter.clues import CLEARLY, suggests, words
from heppr.starter.draft import BLANK, Draft, equals, listed, variable
from heppr.starter.labels import Label, TrueClass, class_scores, find_labels
from heppr.starter.preview import Preview
from heppr.starter.weights import guess_weight

_MOST_NAMED_SCORES = 8
_MOST_UNNAMED_SCORES = 3
# Among hundreds of columns, some separate by a few standard deviations by chance.
_BEYOND_CHANCE = 5
_BOTTOM_QUARK = 5


def propose(preview: Preview) -> Draft | None:
    """Return a classification if a column is named as a label, or else a regression; None if neither is likely."""
    candidates = list(candidates_of(preview, list(preview.types)))
    labels = find_labels(candidates)
    taken = {column for label in labels for column in label.columns}
    numbers = [column for column in candidates if column not in taken and column.is_measurement]
    for label in labels:
        if draft := _classification(preview, label, numbers):
            return draft
    return _regression(preview, numbers)


def propose_unlabelled(preview: Preview, *, has_model: bool) -> Draft | None:
    """Return the scores with blanks for the classes, if some column could be a label though none is named as one."""
    candidates = list(candidates_of(preview, list(preview.types)))
    scores = [column for column in candidates if column.is_score and column.is_measurement]
    flags = [column for column in candidates if column not in scores and column.is_discrete and column.is_flag]
    flags = [flag for flag in flags if has_model or any(map(flag.lines_up_with, scores))]
    if not flags:
        return None
    draft = Draft("a table in which no column is named as a label")
    guess_weight(draft, preview, flags[0].column)
    note = f"such as {equals(flags[0].expression, 1)}. The flags are {listed(flag.expression for flag in flags)}"
    draft.add_list("signal", [{"name": "signal", "cut": BLANK}], note)
    draft.add_list("background", [{"name": "background", "cut": BLANK}])
    chosen = [variable(score.expression) for score in scores if score.lines_up_with(flags[0])][:_MOST_NAMED_SCORES]
    draft.add_list("discriminants", chosen, "guessed from their names" if chosen else "")
    return draft


def propose_pair(
    signal: Preview, background: Preview, others: Sequence[Preview], *, is_order_known: bool
) -> Draft | None:
    """Return the discriminants for a signal and a background table, which `others` have too; None if there are none."""
    shared = [name for name in signal.types if all(name in table.types for table in (background, *others))]
    ours, theirs = (
        {column.expression: column for column in candidates_of(side, shared)} for side in (signal, background)
    )
    powers = {}
    for expression in (expression for expression in ours if expression in theirs):
        first, second = ours[expression].values, theirs[expression].values
        both = Candidate(ours[expression].name, expression, np.concatenate([first, second]))
        is_label = len(np.unique(first)) == len(np.unique(second)) == 1
        # A per-object column that is not named as a score says little about its event.
        if both.is_measurement and not is_label and (both.is_score or not isinstance(ours[expression].column, Jagged)):
            power = clues.separation(both.values, np.arange(len(both.values)) < len(first))
            powers[ours[expression]] = power if is_order_known else abs(power)
    if not powers:
        return None
    draft = Draft("a signal and a background sample")
    _add_discriminants(draft, powers)
    return draft


def _classification(preview: Preview, label: Label, numbers: list[Candidate]) -> Draft | None:
    first, classes = label.columns[0], label.classes
    numbers = [column for column in numbers if column.lines_up_with(first)]
    if not (numbers := [column for column in numbers if column.is_score or not suggests(column.name, clues.TRUTH)]):
        return None
    draft = Draft(f"a table with the label {listed(dict.fromkeys(column.name for column in label.columns))}")
    guess_weight(draft, preview, first.column, [true.mask for true in classes])
    if len(classes) > 2 and (scored := class_scores(classes, numbers)):
        samples = [true.sample | {"score": score.expression} for true, score in zip(classes, scored[0], strict=True)]
        draft.add_list("classes", samples, f"guessed: {scored[1]}")
        return draft
    signal, note = _signal_of(label, [column for column in numbers if column.is_score])
    if signal is None:
        likely = [column for column in numbers if column.is_score] or numbers
        scores = listed(column.expression for column in likely)
        draft.add_list("classes", [true.sample | {"score": BLANK} for true in classes], f"among {scores}")
        draft.remark("For one class against the others, list them as signal and background, and add discriminants.")
        return draft
    signals, backgrounds = [signal.sample], [true.sample for true in classes if true is not signal]
    if len(classes) == 2:
        signals[0]["name"], backgrounds[0]["name"] = "signal", "background"
    draft.add_list("signal", signals, note)
    draft.add_list("background", backgrounds)
    _add_discriminants(draft, {column: clues.separation(column.values, signal.mask) for column in numbers})
    return draft


def _signal_of(label: Label, scores: list[Candidate]) -> tuple[TrueClass | None, str]:
    """The class that is signal, and the clue for it. Among more than two, only a name is a clue."""
    name, classes = label.columns[0].name, label.classes
    by_value = {true.value: true for true in classes}
    note = "guessed: the label, and which of its values is signal"
    if isinstance(classes[0].value, str):
        named = [true for true in classes if suggests(str(true.value), clues.SIGNAL)]
        named = named or [true for true in classes if not suggests(str(true.value), clues.BACKGROUND)]
        if len(named) == 1:
            return named[0], note
    elif "flavo" in name.lower() and _BOTTOM_QUARK in by_value:
        return by_value[_BOTTOM_QUARK], note
    elif len(classes) == 2 and suggests(name, clues.BACKGROUND):
        return classes[0], note
    elif suggests(name, clues.SIGNAL) and 1 in by_value:
        return by_value[1], note
    if len(classes) > 2:
        return None, ""
    signal = by_value.get(1, classes[1])
    signal_scores = [score for score in scores if not suggests(score.name, clues.BACKGROUND)]
    powers = [clues.separation(score.values, signal.mask) for score in signal_scores]
    # TMVA's signal is often class 0.
    if powers and min(powers) < -CLEARLY and max(powers) < CLEARLY:
        other = classes[1] if signal is classes[0] else classes[0]
        return other, "guessed: the label, and that signal is the value with the higher scores"
    return signal, note


def _add_discriminants(draft: Draft, powers: dict[Candidate, float]) -> None:
    ranked = sorted(powers, key=lambda column: (-round(abs(powers[column]), 3), -powers[column]))
    named = [column for column in ranked if column.is_score]
    if not (likely := named or [column for column in ranked if abs(powers[column]) > _BEYOND_CHANCE]):
        note = f"no column is named as a score or clearly separates: {listed(column.expression for column in ranked)}"
        draft.add_list("discriminants", [BLANK], note, is_makeshift=True)
        return
    chosen = [column for column in likely if column.lines_up_with(likely[0])]
    chosen = chosen[: _MOST_NAMED_SCORES if named else _MOST_UNNAMED_SCORES]
    note = "guessed from their names" if named else "guessed: no name suggests a score, and these separate best"
    low = [column for column in chosen if powers[column] < -CLEARLY]
    if low:
        note += "; signal_is from the values"
    items = [
        variable(column.expression, signal_is="low") if column in low else variable(column.expression)
        for column in chosen
    ]
    draft.add_list("discriminants", items, note, is_makeshift=not named)
    if others := [column.expression for column in ranked if column not in chosen and abs(powers[column]) > CLEARLY]:
        draft.remark(f"left out, though they also separate: {listed(others)}")


def _regression(preview: Preview, numbers: list[Candidate]) -> Draft | None:
    numbers = [column for column in numbers if not (suggests(column.name, clues.UNCERTAINTY) or column.is_code)]
    predictions = [column for column in numbers if suggests(column.name, clues.PREDICTION)]
    fits: dict[Candidate, dict[Candidate, float]] = {}
    for target in (column for column in numbers if column not in predictions):
        is_truth, own_words = suggests(target.name, clues.TRUTH), set(words(target.name).split())
        for prediction in predictions:
            if prediction.lines_up_with(target) and (is_truth or own_words & set(words(prediction.name).split())):
                fit = clues.explained(target.values, prediction.values)
                if fit > 0:
                    fits.setdefault(target, {})[prediction] = fit
    if not fits:
        return None
    target = max(fits, key=lambda column: (suggests(column.name, clues.TRUTH), max(fits[column].values())))
    draft = Draft("a regression")
    guess_weight(draft, preview, target.column)
    draft.add("target", target.expression, "guessed from its name and values")
    chosen = [variable(prediction.expression) for prediction in fits[target]]
    draft.add_list("predictions", chosen, "guessed: they follow the target")
    return draft
