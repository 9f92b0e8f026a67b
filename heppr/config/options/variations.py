"""Systematic variations."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from heppr.config.fields import Expression, Label, Many, Positive, Repeatable, Text, distinct, show
from heppr.config.problems import Located, Problems
from heppr.config.samples import SAMPLE_KEYS, Sample
from heppr.errors import suggest

Replacements = Annotated[dict[Text, Expression], Field(min_length=1)]

_FORMS = ("up", "down", "normalisation")
_WHAT_VARIES = (
    *("cut", "weight", "extra_weight", "aliases", "discriminants", "expression", "split", "folds", "score", "scores"),
    *("prediction", "classifiers", "regions", "variables", "reweight", "models", *SAMPLE_KEYS),
)


class Variation(Repeatable):
    """A systematic variation. In a replacement, a name means its nominal value."""

    name: Text = Field(description="Its name in the results.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    samples: Annotated[Many[Text], AfterValidator(distinct)] = Field(
        default=(), description="The samples or groups that it applies to. Default: all simulation."
    )
    up: Replacements | None = Field(
        default=None, description="Branches or aliases, each with the expression in its place; `tree` is another tree."
    )
    down: Replacements | None = Field(default=None, description="Likewise, for the other direction.")
    normalisation: Positive | None = Field(
        default=None, description="In place of `up` and `down`: a relative uncertainty on the yield. 0.06 is 6%."
    )

    @property
    def directions(self) -> dict[str, dict[str, str]]:
        """The replacements of ``up`` and ``down``, as far as they are given."""
        return {name: replacements for name, replacements in (("up", self.up), ("down", self.down)) if replacements}

    def applies_to(self, sample: Sample) -> bool:
        """Return whether it varies a sample. One that is taken from the data is varied only if it is named."""
        if self.samples:
            return sample.name in self.samples or sample.group in self.samples
        return not sample.is_data

    def resolved(self) -> Self:
        """Return it with its label filled in."""
        return self.model_copy(update={"label": self.label or self.name})


def check_variations(variations: Located[Variation], samples: Sequence[Sample], problems: Problems) -> None:
    """Record each variation that has no form or two, or names a sample that does not exist."""
    problems.require_unique_names(variations)
    known = dict.fromkeys(name for sample in samples for name in (sample.name, sample.process))
    for location, variation in variations:
        if not variation.directions and not variation.normalisation:
            problems.add(location, "Give `up`, `down` or both; or `normalisation`.", _FORMS)
        elif variation.directions and variation.normalisation:
            problems.add((*location, "normalisation"), "Give `up` and `down`, or `normalisation`, not both.")
        if (variation.normalisation or 0) > 1:
            message = "This is relative, and at most 1: write 0.2 for 20%, or for Combine's lnN of 1.2."
            problems.add((*location, "normalisation"), message)
        for index, name in enumerate(variation.samples):
            where, rests_on = (*location, "samples", index), ("group", "files", *SAMPLE_KEYS)
            problems.require_known(where, name, known, "simulated sample or group", rests_on)


def check_variations_act(variations: Located[Variation], used: Mapping[str, set[str]], problems: Problems) -> None:
    """Record each direction that replaces none of the names that are ``used``, by sample and by group."""
    used_anywhere: set[str] = set().union(*used.values())
    for location, variation in variations:
        if not all(name in used for name in variation.samples):
            continue
        reached = set().union(*(used[name] for name in variation.samples)) if variation.samples else used_anywhere
        for direction, replacements in variation.directions.items():
            if "tree" not in replacements and reached.isdisjoint(replacements) and not problems.full:
                name = next(iter(replacements))
                which = "none of its samples" if variation.samples else "no sample"
                message = f"This changes {which}: no weight, cut or discriminant uses {show(name)}."
                problems.add((*location, direction, name), message + suggest(name[:100], sorted(reached)), _WHAT_VARIES)
