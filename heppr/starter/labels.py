"""The true classes of a table, from one column or from a flag for each, and the score that goes with each class."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.columns import Booleans
from heppr.starter import clues
from heppr.starter.candidates import Candidate
from heppr.starter.clues import CLEARLY, suggests, words
from heppr.starter.draft import equals, title


@dataclass(frozen=True, eq=False)
class TrueClass:
    """A class. `value` is what the label holds for it, or what sets its flag's name apart."""

    value: str | int
    name: str
    cut: str
    mask: Booleans

    @property
    def sample(self) -> dict[str, str]:
        """Its keys in a configuration."""
        return {"name": self.name, "cut": self.cut}


@dataclass(frozen=True)
class Label:
    """The columns that tell the classes."""

    columns: list[Candidate]
    classes: list[TrueClass]


def find_labels(candidates: list[Candidate]) -> list[Label]:
    """Return what is named as a label, likeliest first."""
    plain = [column for column in candidates if not suggests(column.name, clues.SCORE)]
    groups = [flags for flags in _families([column for column in plain if column.is_flag]) if _is_one_hot(flags)]
    grouped = {flag for flags in groups for flag in flags}
    named = [
        column
        for column in plain
        if suggests(column.name, clues.LABEL) and column.is_discrete and column not in grouped
    ]
    labels = [*map(_of_column, named), *map(_of_flags, groups)]
    # The shortest name is the plainest: "label" comes before "label_of_parent".
    return sorted(labels, key=lambda label: min(len(column.name) for column in label.columns))


def class_scores(classes: list[TrueClass], numbers: list[Candidate]) -> tuple[list[Candidate], str] | None:
    """Return a score for each class and a note on how they were matched, or None if some class has none."""
    numbers = [column for column in numbers if column.values.dtype.kind == "f"]
    families = sorted(_families(numbers), key=lambda family: not family[0].is_score)
    scores = [column for column in numbers if column.is_score]
    for family in (group for group in [*families, scores] if len(group) >= len(classes)):
        named = _by_name(classes, family)
        powers = np.array([[clues.separation(column.values, true.mask) for column in family] for true in classes])
        best = [family[index] for index in powers.argmax(axis=1)]
        is_clear = len(set(best)) == len(classes) and powers.max(axis=1).min() > CLEARLY
        if is_clear and best != named and (family[0].is_score or _sums_to_one(family)):
            return best, "each class has the score that separates it best"
        if named and (family[0].is_score or best == named or _sums_to_one(family)):
            return named, "each class has the score with its name or number"
    return None


def _of_column(label: Candidate) -> Label:
    classes = []
    for value in np.unique(label.values).tolist():
        key = value if isinstance(value, str) else int(value)
        name = title(key if isinstance(key, str) else f"{label.name} {key}")
        classes.append(TrueClass(key, name, equals(label.expression, key), label.values == value))
    return Label([label], classes)


def _of_flags(flags: list[Candidate]) -> Label:
    classes = []
    for flag, key in zip(flags, _keys(flags), strict=True):
        name = title(key if isinstance(key, str) else f"class {key}")
        classes.append(TrueClass(key, name, equals(flag.expression, 1), flag.values == 1))
    return Label(flags, classes)


def _families(candidates: list[Candidate]) -> list[list[Candidate]]:
    """Columns of one stem: the places of an array, `p_0` and `p_1`, or `isB` and `isC`."""
    families: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for column in candidates:
        if column.place is not None:
            families["array", column.name].append(column)
        elif len(parts := words(column.name).split()) > 1:
            stems = {("start", " ".join(parts[:count])) for count in range(1, len(parts))} | {("end", parts[-1])}
            for stem in sorted(stems):
                families[stem].append(column)
    distinct = dict.fromkeys(tuple(family) for family in families.values() if len(family) > 1)
    return [list(family) for family in distinct if all(column.lines_up_with(family[0]) for column in family)]


def _is_one_hot(flags: list[Candidate]) -> bool:
    is_named = suggests(flags[0].name, clues.LABEL) or words(flags[0].name).startswith(("is ", "y "))
    return is_named and sum(bool(flag.values.any()) for flag in flags) > 1 and _sums_to_one(flags)


def _sums_to_one(family: list[Candidate]) -> bool:
    return bool(np.allclose(np.sum([column.values for column in family], axis=0, dtype=float), 1, atol=0.01))


def _keys(family: Sequence[Candidate]) -> list[str | int]:
    """What sets each column apart: its place, or the part of its name that the others lack."""
    parts = [re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|.", column.name) for column in family]
    for end in (0, -1):
        while all(len(pieces) > 1 for pieces in parts) and len({pieces[end] for pieces in parts}) == 1:
            parts = [pieces[1:] if end == 0 else pieces[:-1] for pieces in parts]
    names = ["".join(pieces) for pieces in parts]
    keys = [int(name) if name.isdecimal() else name for name in names]
    return [key if column.place is None else column.place for column, key in zip(family, keys, strict=True)]


def _by_name(classes: list[TrueClass], family: list[Candidate]) -> list[Candidate] | None:
    by_key = {str(key).casefold(): column for key, column in zip(_keys(family), family, strict=True)}
    wanted = [str(true.value).casefold() for true in classes]
    return [by_key[key] for key in wanted] if len(by_key) == len(family) and set(wanted) <= set(by_key) else None
