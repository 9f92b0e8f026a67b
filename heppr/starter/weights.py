"""The column that weights the entries."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from heppr.columns import Array, Booleans, Column, Jagged
from heppr.expressions.lists import flatten
from heppr.starter.clues import BACKGROUND, SIGNAL, UNCERTAINTY, WEIGHT, suggests, words
from heppr.starter.draft import BLANK, Draft, column, listed
from heppr.starter.preview import Preview

_WHOLE_WEIGHTS = (
    re.compile("(?:total|tot|full|final)(?:weights?|wgt|w)|weights?(?:total|tot|full|final)"),
    re.compile("(?:event|evt|sample|)(?:weights?|wgt|w)"),
)
_BY_NAME = "guessed: the weight, from its name"
_UNUSABLE = "left out: it is not always finite, or its sum for a class is not positive"


def _likely_weights(preview: Preview, *, is_signal: bool | None = None) -> list[str]:
    """Return the column whose name marks it as the whole weight, or else all that may be factors of it."""
    names = [
        name
        for name, kind in preview.types.items()
        if suggests(name, WEIGHT) and not suggests(name, UNCERTAINTY) and re.fullmatch(r"(?:float|u?int)\d+", kind)
    ]
    if is_signal is not None:
        own = [name for name in names if suggests(name, SIGNAL if is_signal else BACKGROUND)]
        if len(own) == 1 and any(suggests(name, BACKGROUND if is_signal else SIGNAL) for name in names):
            return own
    for pattern in _WHOLE_WEIGHTS:
        if whole := [name for name in names if pattern.fullmatch(words(name).replace(" ", ""))]:
            return [min(whole, key=len)]
    return names


def add_weight(draft: Draft, expression: str, classes: Iterable[Array], note: str = "") -> None:
    """Add a weight, given its values in each class. One that would stop the run is commented out, with the reason."""
    if all(map(_is_usable, classes)):
        draft.add("weight", expression, note)
    else:
        draft.offer("weight", expression, _UNUSABLE)


def guess_weight(draft: Draft, preview: Preview, like: Column, masks: Iterable[Booleans] | None = None) -> None:
    """Add the likely weight, if there is one. Any `masks` pick each class from the values of the column `like`."""
    names = _likely_weights(preview)
    if len(names) > 1:
        draft.add("weight", BLANK, _choice(names))
    elif names:
        weights = flatten(preview.read(names)[names[0]])
        weights = like.spread(weights) if isinstance(like, Jagged) else weights
        classes = [weights] if masks is None else [weights[mask] for mask in masks]
        add_weight(draft, column(names[0]), filter(len, classes), _BY_NAME)


def sample_weights(samples: Sequence[tuple[Preview, bool]]) -> list[tuple[str | None, str]]:
    """Return the weight of each table, which is signal or not, with a note. None stands for no weight."""
    found: list[tuple[str | None, str]] = []
    for preview, is_signal in samples:
        names = _likely_weights(preview, is_signal=is_signal)
        if len(names) != 1:
            found.append((BLANK, _choice(names)) if names else (None, ""))
        elif _is_usable(flatten(preview.read(names)[names[0]])):
            found.append((column(names[0]), _BY_NAME))
        else:
            found.append((None, f"the weight {column(names[0])} is {_UNUSABLE}"))
    if any(weight for weight, _ in found):
        return [(weight, note or "no column here is named as a weight") for weight, note in found]
    return found


def _is_usable(weights: Array) -> bool:
    return bool(np.isfinite(weights).all() and weights.sum(dtype=float) > 0)


def _choice(names: list[str]) -> str:
    return f"the weight is 1, or one or a product of {listed(map(column, names))}"
