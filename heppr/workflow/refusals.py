"""Refusing a job before any entry is read: one that would count a table twice, or would not fit into memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from itertools import combinations

from heppr import io
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.sources import Source
from heppr.errors import ConfigError, InputError
from heppr.expressions import conjuncts
from heppr.workflow.inputs import Inputs

MEMORY_LIMIT = 8 << 30
"""The most that the sums of one set of files may take while those are read; in a run without a folder, all sums."""
_STORED_BYTES_PER_INPUT_BYTE = 8


def check_overlaps(plan: Plan, inputs: Inputs) -> None:
    """Raise for entries that would be counted twice, as by a background's glob that matches the signal's file."""
    config = plan.config
    entries = {sample.name: plan.selected(sample) for sample in config.all_samples}
    tables: dict[str, dict[Hashable, io.InputFile]] = {}
    owners: dict[Hashable, list[str]] = {}
    for name, selected in entries.items():
        tables[name] = {(io.identity_of(f), selected.source.histogram): f for f in inputs.all_files(selected.source)}
        for table in tables[name]:
            owners.setdefault(table, []).append(name)
        if selected.sample.train and (training := plan.training(selected)):
            shared = io.same_tables(inputs.all_files(training.source), inputs.all_files(selected.source))
            if shared:
                raise InputError(
                    f"{shared[0]} is in both the training set and the test set of {name!r}. Check its `train`."
                )
        for alternative in plan.alternatives(selected):
            _require_apart(selected, alternative, inputs)
    signals = {sample.name for sample in config.signal}
    for names, table in {tuple(names): table for table, names in owners.items() if len(names) > 1}.items():
        for first, second in combinations(names, 2):
            # Signals are hypotheses, which may well share their entries.
            if {first, second} <= signals:
                continue
            is_sum = signals.isdisjoint((first, second)) and not config.classes
            if _are_alike(entries[first], entries[second], tables[first].keys() == tables[second].keys(), is_sum):
                raise InputError(
                    f"{tables[first][table]} is in both {first!r} and {second!r}, and no cut tells its entries apart. "
                    "Narrow a pattern, or give each sample its `cut`."
                )


def _require_apart(nominal: Selected, alternative: Selected, inputs: Inputs) -> None:
    """Refuse an alternative that has some of its sample's files, as when the sample's glob matches its file too."""
    ours, theirs = inputs.all_files(nominal.source), inputs.all_files(alternative.source)
    shared = io.same_tables(theirs, ours)
    if shared and len(shared) < len(ours) and alternative.cut == nominal.cut:
        raise InputError(
            f"{shared[0]} is in both {nominal.sample.name!r} and its alternative {alternative.variant.name!r}. "
            "Narrow a pattern."
        )


def _are_alike(first: Selected, second: Selected, same_files: bool, is_sum: bool) -> bool:
    if first.sample.aliases != second.sample.aliases or first.source.friends != second.source.friends:
        return False
    if not same_files:
        cuts = [set(conjuncts(selected.cut)) if selected.cut else set() for selected in (first, second)]
        return cuts[0] <= cuts[1] or cuts[1] <= cuts[0]
    # One simulation may stand for several years or processes, each with its own normalisation.
    scales = [(s.cross_section, s.luminosity, s.expected_yield, s.scale) for s in (first.sample, second.sample)]
    return (first.cut, first.weight) == (second.cut, second.weight) and not (is_sum and scales[0] != scales[1])


def check_size(plan: Plan, *, in_memory: bool) -> None:
    """Raise `ConfigError` if the planned sums would pass the `MEMORY_LIMIT`."""
    sizes: Counter[Source] = Counter()
    kept = 0
    for wanted in plan.wanted.values():
        size, source = wanted.request.size, wanted.source
        sizes[source] += size
        # A fine histogram keeps only the bins that have entries.
        is_small = wanted.shapes and source.data is not None
        kept += (
            min(size, _STORED_BYTES_PER_INPUT_BYTE * io.size(io.InputFile("", data=source.data))) if is_small else size
        )
    largest = max(sizes.values(), default=0)
    mend = "divide these between configurations"
    if largest > MEMORY_LIMIT:
        raise _too_large("that are filled from one set of files", largest, mend)
    if in_memory and kept > MEMORY_LIMIT:
        raise _too_large("of this job", kept, f"{mend}, or give it an output folder")


def _too_large(which: str, size: int, mend: str) -> ConfigError:
    return ConfigError(
        f"The histograms {which} would take {size / 2**30:.0f} GB, and the limit is {MEMORY_LIMIT >> 30} GB. "
        f"There are some for each sample, score, region, variation and versus variable: {mend}."
    )
