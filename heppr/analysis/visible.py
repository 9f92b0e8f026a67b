"""The visible entries: blinding as a cut on the data, and on the simulation that they are compared with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from heppr.analysis.blinding import any_of, conditions_of, hides_any, is_hidden, undecided_or_true
from heppr.analysis.formulas import Formulas
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan, Selected
from heppr.config import Config
from heppr.expressions import Expression, call, conjunction, number


def visible(plan: Plan, selected: Selected) -> Selected:
    """Return those of a sample's entries that no region hides, be it observed or simulated."""
    config, region = plan.config, selected.region
    if is_hidden(config, region):
        return replace(selected, veto=lambda _: number(0))
    own = conditions_of(config, region, selected.sample)
    # What hides an entry in this region anyway need not be tested again for another.
    others = [
        (region.cuts, [one for one in conditions_of(config, region.name, selected.sample) if one not in own])
        for region in config.regions
    ]
    others = [(cuts, conditions) for cuts, conditions in others if conditions]
    if not (own or others):
        return selected

    def veto(formulas: Formulas) -> Expression:
        hidden = [undecided_or_true(formulas.expanded(condition)) for condition in own if condition is not None]
        for cuts, conditions in others:
            tests = [
                undecided_or_true(formulas.expanded(condition)) for condition in conditions if condition is not None
            ]
            hidden.append(conjunction(*map(formulas, cuts), None if None in conditions else any_of(tests)) or number(1))
        return call("logical_not", any_of(hidden))

    return replace(selected, veto=veto)


def reading_notices(config: Config) -> Iterator[Notice]:
    """Say what is different for samples that read the observed files. No word of it depends on a hidden entry."""
    readers = [sample for sample in config.all_samples if sample.reads_observed]
    if readers and hides_any(config):
        yield Notice(
            "reads_observed",
            f"The observed files are also read for {listed([repr(sample.name) for sample in readers])}. Any entry that "
            "`observed` selects and hides is left out there too, so make sure that their cuts tell them apart.",
        )
    unvaried = [repr(sample.name) for sample in readers if sample.is_data]
    if unvaried and any(not variation.samples for variation in config.variations):
        yield Notice(
            "data_not_varied",
            "A sample that reads the observed files is data, and takes only the variations that name it under "
            f"`samples`: {listed(unvaried)}.",
        )
