"""Whether a friend's entries are those of its file, told by the columns that identify an event."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import product

import numpy as np

from heppr.columns import Column, Jagged

_EVENT_NAMES = ("event", "evt", "event number", "event num", "event no", "event id", "evt number", "evt num", "evt id")
_RUN_NAMES = ("run", "run number", "run num", "run id", "sub run", "luminosity block", "lumi block", "lumi section")


def shared_identity(
    own_has: Callable[[str], bool], friend_has: Callable[[str], bool], declared: Sequence[str]
) -> dict[str, str]:
    """The columns of a file that identify an event and that its friend has too, each with its name in the friend."""
    shared = {}
    for name in (*declared, *_EVENT_NAMES, *_RUN_NAMES):
        theirs = next(filter(friend_has, _spellings(name)), None)
        if theirs and (ours := next(filter(own_has, (theirs, *_spellings(name))), None)):
            shared[ours] = theirs
    if not declared and not tells_events_apart(shared, ()):
        spellings = [spelling for name in _EVENT_NAMES for spelling in _spellings(name)]
        if (theirs := next(filter(friend_has, spellings), None)) and (ours := next(filter(own_has, spellings), None)):
            shared[ours] = theirs
    return shared


def tells_events_apart(names: Collection[str], declared: Sequence[str]) -> bool:
    """Whether agreeing in these columns proves that entries line up, as a run number alone does not."""
    folded = set(map(_folded, names))
    if declared and folded.issuperset(map(_folded, declared)):
        return True
    return not folded.isdisjoint(map(_folded, _EVENT_NAMES))


def first_difference(ours: Column, theirs: Column) -> int | None:
    """The first entry at which two identity columns differ, as far as the narrower of their types can tell."""
    if isinstance(ours, Jagged) or isinstance(theirs, Jagged):
        return None
    kinds = {ours.dtype.kind, theirs.dtype.kind}
    if kinds <= set("biuf"):
        floats = [column.dtype for column in (ours, theirs) if column.dtype.kind == "f"]
        narrower = min(floats or [ours.dtype, theirs.dtype], key=lambda dtype: dtype.itemsize)
        ours, theirs = ours.astype(narrower, copy=False), theirs.astype(narrower, copy=False)
    else:
        ours, theirs = ours.astype(str), theirs.astype(str)
    differs = ours != theirs
    if ours.dtype.kind == "f":
        differs &= ~(np.isnan(ours) & np.isnan(theirs))
    return int(differs.argmax()) if differs.any() else None


@cache
def _spellings(name: str) -> tuple[str, ...]:
    """A name in every usual letter case. Asking for each is far quicker than listing a wide tree's branches."""
    cases = [(word, word.lower(), word[:1].upper() + word[1:], word.upper()) for word in name.split(" ")]
    return tuple(dict.fromkeys(joint.join(words) for words in product(*cases) for joint in ("", "_", " ")))


def _folded(name: str) -> str:
    return name.casefold().replace("_", "").replace(" ", "")
