"""Checks of the variations, and of the samples' alternatives."""

from collections.abc import Iterator, Mapping

from heppr.config.fields import show
from heppr.config.model import Config
from heppr.config.options.variations import Variation
from heppr.config.problems import Located, Location, Problems
from heppr.config.samples import NORMALISATIONS, SAMPLE_KEYS, Alternative, Sample
from heppr.errors import suggest

_FORMS = ("up", "down", "normalisation")
_WHAT_VARIES = (
    *("cut", "weight", "extra_weight", "aliases", "discriminants", "expression", "split", "folds", "score", "scores"),
    *("prediction", "classifiers", "regions", "variables", "reweight", "models", *SAMPLE_KEYS),
)
_SCOPE = ("name", "samples", "regions", "merge", "group", "alternatives", *_FORMS, *SAMPLE_KEYS)


def check_variations(config: Config, problems: Problems) -> None:
    """Record each item that is faulty by itself, and items of one name that cannot be one uncertainty."""
    of_name: dict[str, list[tuple[Location, Variation]]] = {}
    for location, variation in config.located("variations"):
        _check_form(location, variation, config, problems)
        _check_scope(location, variation, config, problems)
        of_name.setdefault(variation.name, []).append((location, variation))
    for items in of_name.values():
        if _check_merge(items, problems):
            _check_overlap(items, config, problems)
    for where, sample, alternative in located_alternatives(config):
        _check_alternative(where, sample, alternative, config, problems)
    for location, sample in config.located(*SAMPLE_KEYS):
        for name, alternatives in sample.alternatives.items():
            if not alternatives.directions:
                problems.add((*location, "alternatives", name), "Give `up`, `down` or both.", _FORMS)


def located_alternatives(config: Config) -> Iterator[tuple[Location, Sample, Alternative]]:
    """Yield each direction of each alternative, after its location and its sample."""
    for location, sample in config.located(*SAMPLE_KEYS):
        for name, alternatives in sample.alternatives.items():
            for direction, alternative in alternatives.directions.items():
                yield (*location, "alternatives", name, direction), sample, alternative


def _check_form(location: Location, variation: Variation, config: Config, problems: Problems) -> None:
    if variation.is_of_alternatives:
        known = {name for sample in config.all_samples for name in sample.alternatives}
        if variation.name not in known:
            hint = suggest(variation.name, known) if known else ""
            message = f"Give `up`, `down` or both; or `normalisation`; or the name of a sample's alternative.{hint}"
            problems.add(location, message, (*_FORMS, "alternatives", *SAMPLE_KEYS))
        elif problems.damaged.isdisjoint(_FORMS):
            problems.refuse(location, variation, ("merge",), "for alternatives")
    elif variation.directions and variation.normalisation:
        problems.add((*location, "normalisation"), "Give `up` and `down`, or `normalisation`, not both.")
    elif variation.normalisation:
        problems.refuse(location, variation, ("merge", "shape_only"), "for a normalisation")
        _check_size((*location, "normalisation"), variation.normalisation, problems)


def _check_size(location: Location, size: float | tuple[float, float], problems: Problems) -> None:
    if not isinstance(size, tuple):
        if size > 1:
            problems.add(location, "This is relative, and at most 1: write 0.2 for 20%, or for Combine's lnN of 1.2.")
    elif size[0] * size[1] > 0 or not any(size):
        problems.add(location, "Give the relative changes down and up, with opposite signs, such as [-0.06, 0.05].")
    elif min(size) <= -1 or max(size) > 1:
        problems.add(location, "These are relative, above -1 and at most 1: write [-0.06, 0.05] for 6% and 5%.")


def _check_scope(location: Location, variation: Variation, config: Config, problems: Problems) -> None:
    known = dict.fromkeys(name for sample in config.all_samples for name in (sample.name, sample.process))
    owners = [sample for sample in config.all_samples if variation.name in sample.alternatives]
    for index, name in enumerate(variation.samples):
        where, rests_on = (*location, "samples", index), ("group", "files", *SAMPLE_KEYS)
        problems.require_known(where, name, known, "simulated sample or group", rests_on)
        has_alternative = any(name in (sample.name, sample.process) for sample in owners)
        if variation.is_of_alternatives and owners and name in known and not has_alternative:
            problems.add(where, f"{show(name)} has no alternative {show(variation.name)}.", _SCOPE)
    if not config.regions and "regions" not in problems.damaged:
        problems.refuse(location, variation, ("regions",), "in a job without `regions`")
        return
    regions = [region.name for region in config.regions]
    for index, name in enumerate(variation.regions):
        problems.require_known((*location, "regions", index), name, regions, "region", ("regions", "name", "cut"))


def _check_merge(items: Located[Variation], problems: Problems) -> bool:
    """Record what keeps the items of one name from being merged. Return whether they agree on `merge`."""
    first_location, first = items[0]
    for location, variation in items:
        if variation.merge != first.merge:
            message = f"The items named {show(first.name)} are one uncertainty, so all need the same `merge`."
            problems.add(location if variation.merge else first_location, message, _SCOPE)
            return False
    if not first.merge or not all(variation.directions for _, variation in items):
        return True
    shifts: dict[tuple[frozenset[str], frozenset[str]], list[tuple[str, ...]]] = {}
    for _, variation in items:
        scope = frozenset(variation.samples), frozenset(variation.regions)
        shifts.setdefault(scope, []).append(tuple(variation.directions))
    if any(len(repeats) == 1 and len(repeats[0]) == 1 for repeats in shifts.values()):
        message = "There is nothing to merge. Repeat the item with `each`, and keep its names out of `name`."
        problems.add((*first_location, "merge"), message, _SCOPE)
    elif first.merge == "rms" and len(set(map(tuple, shifts.values()))) > 1:
        message = f"A mean is taken of the repeats of {show(first.name)}, so all its samples need equally many."
        problems.add((*first_location, "merge"), message, _SCOPE)
    return True


def _check_overlap(items: Located[Variation], config: Config, problems: Problems) -> None:
    """Record items of one name that vary the same entries, and a process whose samples go in different directions."""
    if len(items) == 1 and not items[0][1].is_of_alternatives:
        return
    regions = [region.name for region in config.regions] or [""]
    varied: dict[tuple[str, str], Location] = {}
    directions: dict[tuple[str, str], tuple[Sample, tuple[str, ...]]] = {}
    for location, variation in items:
        if variation.repeat > 1:
            continue
        for sample in filter(variation.applies_to, config.all_samples):
            for region in filter(variation.acts_in, regions):
                if (earlier := varied.setdefault((sample.name, region), location)) != location:
                    where = earlier if variation.is_of_alternatives else location
                    problems.add((*where, "name"), _varied_twice(variation, sample), _SCOPE)
                    return
                own = variation.directions_on(sample)
                other, theirs = directions.setdefault((sample.process, region), (sample, own))
                if own != theirs and not variation.merge:
                    message = (
                        f"{show(other.name)} and {show(sample.name)} are summed as {show(sample.process)}, so "
                        f"{show(variation.name)} needs the same directions for both: `up`, `down` or both."
                    )
                    problems.add(location, message, _SCOPE)
                    return


def _varied_twice(variation: Variation, sample: Sample) -> str:
    start = f"{show(variation.name)} would vary {show(sample.name)} twice"
    if variation.name in sample.alternatives:
        return f"{start}, since that has an alternative of this name. Give another name, or other `samples`."
    return f"{start}. Give each item its own name, or its own `samples` or `regions`; or `merge` them."


def _check_alternative(
    location: Location, sample: Sample, alternative: Alternative, config: Config, problems: Problems
) -> None:
    given = alternative.given(*alternative.keys_taken())
    if not given:
        problems.add(location, "Give its `files`, or another key in which it differs.", alternative.keys_taken())
        return
    if len(ways := alternative.given(*NORMALISATIONS)) > 1:
        problems.add((*location, ways[1]), f"`{ways[0]}` already normalises this alternative. Keep one of them.")
    elif not sample.normalised and problems.damaged.isdisjoint(NORMALISATIONS):
        problems.refuse(location, alternative, ("cross_section", "expected_yield"), "if the sample is not normalised")
    varied = alternative.of(sample, config.cuts)
    if not varied.cross_section:
        if "cross_section" not in problems.damaged:
            problems.refuse(location, alternative, ("sum_of_weights", "luminosity"), "without `cross_section`")
    elif isinstance(sample.sum_of_weights, float) and not alternative.sum_of_weights:
        message = f"The `sum_of_weights` of {show(sample.name)} is typed, so this alternative needs its own."
        problems.add(location, message, ("sum_of_weights",))
    elif alternative.cross_section:
        for key in ("luminosity", "sum_of_weights"):
            if getattr(varied, key) is None:
                problems.add((*location, "cross_section"), f"A cross-section needs `{key}`.", (key,))
    paired = [name for name, friend in sample.friends.items() if friend.files]
    if paired and alternative.has_own_entries and alternative.friends is None:
        message = f"The files of the friend {show(paired[0])} pair up with the nominal ones. Give it its own `friends`."
        problems.add(location, message, ("friends",))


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
