"""The true classes of a table, from one column or from a flag for each, and the score that goes with each class."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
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


def find_labels(candidates: list[Candidate]) -> Iterator[Label]:
    """Give what is named as a label, likeliest first."""
    plain = [each for each in candidates if not suggests(each.name, clues.SCORE)]
    groups = [flags for flags in _families([each for each in plain if each.is_flag]) if _is_one_hot(flags)]
    grouped = {each for flags in groups for each in flags}
    named = [each for each in plain if suggests(each.name, clues.LABEL) and each.is_discrete and each not in grouped]
    labels = [*map(_of_column, named), *map(_of_flags, groups)]
    # The shortest name is the plainest: "label" comes before "label_of_parent".
    return iter(sorted(labels, key=lambda label: min(len(each.name) for each in label.columns)))


def class_scores(classes: list[TrueClass], numbers: list[Candidate]) -> tuple[list[Candidate], str] | None:
    """Return a score for each class and the clue that it was told by, or None if some class has none."""
    numbers = [each for each in numbers if each.values.dtype.kind == "f"]
    families = sorted(_families(numbers), key=lambda family: not family[0].is_score)
    scores = [each for each in numbers if each.is_score]
    for family in (each for each in [*families, scores] if len(each) >= len(classes)):
        named = _by_name(classes, family)
        powers = np.array([[clues.separation(each.values, true.mask) for each in family] for true in classes])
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
    classes = [
        TrueClass(
            key, title(key if isinstance(key, str) else f"class {key}"), equals(flag.expression, 1), flag.values == 1
        )
        for flag, key in zip(flags, _keys(flags), strict=True)
    ]
    return Label(flags, classes)


def _families(candidates: list[Candidate]) -> list[list[Candidate]]:
    """Columns of one stem: the places of an array, `p_0` and `p_1`, or `isB` and `isC`."""
    families: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
    for each in candidates:
        if each.place is not None:
            families["array", each.name].append(each)
        elif len(parts := words(each.name).split()) > 1:
            stems = {("start", " ".join(parts[:count])) for count in range(1, len(parts))} | {("end", parts[-1])}
            for stem in sorted(stems):
                families[stem].append(each)
    distinct = dict.fromkeys(tuple(family) for family in families.values() if len(family) > 1)
    return [list(family) for family in distinct if all(each.lines_up_with(family[0]) for each in family)]


def _is_one_hot(flags: list[Candidate]) -> bool:
    is_named = suggests(flags[0].name, clues.LABEL) or words(flags[0].name).startswith(("is ", "y "))
    return is_named and sum(bool(each.values.any()) for each in flags) > 1 and _sums_to_one(flags)


def _sums_to_one(family: list[Candidate]) -> bool:
    return bool(np.allclose(np.sum([each.values for each in family], axis=0, dtype=float), 1, atol=0.01))


def _keys(family: Sequence[Candidate]) -> list[str | int]:
    """What sets each column apart: its place, or the part of its name that the others lack."""
    parts = [re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|.", each.name) for each in family]
    for end in (0, -1):
        while all(len(each) > 1 for each in parts) and len({each[end] for each in parts}) == 1:
            parts = [each[1:] if end == 0 else each[:-1] for each in parts]
    names = ["".join(each) for each in parts]
    return [
        each.place if each.place is not None else int(name) if name.isdecimal() else name
        for each, name in zip(family, names, strict=True)
    ]


def _by_name(classes: list[TrueClass], family: list[Candidate]) -> list[Candidate] | None:
    by_key = {str(key).casefold(): each for key, each in zip(_keys(family), family, strict=True)}
    wanted = [str(true.value).casefold() for true in classes]
    return [by_key[key] for key in wanted] if len(by_key) == len(family) and set(wanted) <= set(by_key) else None
