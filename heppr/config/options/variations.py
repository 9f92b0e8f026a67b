"""Systematic variations. All items of one name are one uncertainty."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag

from heppr.config.fields import AnyCase, Derived, Expression, Label, Many, Number, Positive, Repeatable, Text, distinct
from heppr.config.samples import Sample

DIRECTIONS = ("up", "down")

Replacements = Annotated[dict[Text, Expression], Field(min_length=1)]
Names = Annotated[Many[Text], AfterValidator(distinct)]
Merge = Annotated[Literal["envelope", "rms", "quadrature"], AnyCase()]
Size = Annotated[
    Annotated[Positive, Tag("<size>")] | Annotated[tuple[Number, Number], Tag("<pair>")],
    Discriminator(lambda value: "<pair>" if isinstance(value, list | tuple) else "<size>"),
]


class Variation(Repeatable):
    """A systematic variation. Items with the same name are one correlated uncertainty."""

    name: Text = Field(description="Its name in the results.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    samples: Names = Field(default=(), description="The samples or groups that it applies to. Default: all simulation.")
    regions: Names = Field(default=(), description="The regions that it applies to. Default: all.")
    up: Replacements | None = Field(
        default=None, description="What changes at +1σ, such as `pt: pt_up`. `tree` names another tree."
    )
    down: Replacements | None = Field(default=None, description="The same for −1σ.")
    normalisation: Size | None = Field(
        default=None,
        description="In place of `up` and `down`: a relative uncertainty on the yield. 0.06 is 6%, and "
        "`[-0.06, 0.05]` is 6% down and 5% up.",
    )
    merge: Merge | None = Field(default=None, description="Combine the repeats of `each` into one variation.")
    shape_only: bool = Field(
        default=False, description="Scale each varied sample to its nominal sum over all fitted regions."
    )
    repeat: Derived[int] = Field(default=0, description="Under `merge`: its place among the repeats, from 1.")

    @property
    def directions(self) -> dict[str, dict[str, str]]:
        """The replacements of ``up`` and ``down``, as far as they are given."""
        return {name: replacements for name, replacements in (("up", self.up), ("down", self.down)) if replacements}

    @property
    def factors(self) -> dict[str, float]:
        """What a normalisation multiplies the yield by, in each direction. Empty for any other variation."""
        if isinstance(self.normalisation, tuple):
            return {"up": 1 + self.normalisation[1], "down": 1 + self.normalisation[0]}
        return {"up": 1 + self.normalisation, "down": 1 / (1 + self.normalisation)} if self.normalisation else {}

    @property
    def is_of_alternatives(self) -> bool:
        """Whether it says nothing itself of what changes, and so stands for the samples' ``alternatives``."""
        return not (self.up or self.down or self.normalisation)

    def names_sample(self, sample: Sample) -> bool:
        """Return whether ``samples`` has a sample or its group."""
        return sample.name in self.samples or sample.group in self.samples

    def applies_to(self, sample: Sample) -> bool:
        """Return whether it varies a sample. One that is taken from the data is varied only if it is named."""
        if self.is_of_alternatives and self.name not in sample.alternatives:
            return False
        return self.names_sample(sample) if self.samples else not sample.is_data

    def acts_in(self, region: str) -> bool:
        """Return whether it applies to a region."""
        return not self.regions or region in self.regions

    def directions_on(self, sample: Sample) -> tuple[str, ...]:
        """Return the directions in which it varies a sample that it applies to."""
        if self.is_of_alternatives:
            return tuple(sample.alternatives[self.name].directions)
        return tuple(self.directions or self.factors)

    def filled_as(self, direction: str) -> str:
        """Return the name under which the sums of one direction are stored. Each repeat has its own."""
        return f"repeat {self.repeat} {direction}" if self.merge else direction


def resolve_variations(written: Sequence[Variation], samples: Sequence[Sample]) -> tuple[Variation, ...]:
    """Give all items of a name its label, number the repeats, and add an item for alternatives that have none."""
    labels = {item.name: item.label for item in reversed(written) if item.label}
    repeats: Counter[tuple[str, frozenset[str], frozenset[str]]] = Counter()
    resolved = []
    for item in [*written, *_undeclared(written, samples)]:
        update: dict[str, object] = {"label": labels.get(item.name, item.name)}
        if item.merge:
            scope = item.name, frozenset(item.samples), frozenset(item.regions)
            repeats[scope] += 1
            update["repeat"] = repeats[scope]
        if item.is_of_alternatives and not item.samples:
            # An alternative also acts on a sample that is taken from the data, which must be named for that.
            update["samples"] = tuple(sample.name for sample in samples if item.name in sample.alternatives)
        resolved.append(item.model_copy(update=update))
    return tuple(resolved)


def _undeclared(written: Sequence[Variation], samples: Sequence[Sample]) -> Iterator[Variation]:
    declared = [item for item in written if item.is_of_alternatives]
    owners: dict[str, list[str]] = {}
    for sample in samples:
        for name in sample.alternatives:
            if not any(item.name == name and item.applies_to(sample) for item in declared):
                owners.setdefault(name, []).append(sample.name)
    for name, sample_names in owners.items():
        yield Variation.model_construct(name=name, samples=tuple(sample_names))


def by_name(variations: Sequence[Variation]) -> dict[str, list[Variation]]:
    """Return the items of each uncertainty, in the order of their first appearance."""
    found: dict[str, list[Variation]] = {}
    for item in variations:
        found.setdefault(item.name, []).append(item)
    return found
