"""Requests that a histogram in the input answers: a sample's score, or its sum of generator weights."""

from collections.abc import Mapping

import numpy as np

from heppr import io
from heppr.analysis.plan import Plan
from heppr.binning import foreign
from heppr.binning.counts import effective_entries
from heppr.columns import is_histogram
from heppr.errors import BadFileError, InputError
from heppr.expressions.builders import value_of
from heppr.fill.requests import Record
from heppr.store import keys
from heppr.store.keys import Key
from heppr.workflow.inputs import Inputs


def read_stored(plan: Plan, key: Key, inputs: Inputs) -> Record:
    """Return the sum over a source's files."""
    wanted, found, bad = plan.wanted[key], {}, {}
    name = wanted.source.histogram
    assert name is not None
    for file in inputs.files(wanted.source):
        try:
            found[f"{io.without_secrets(file.path)}:{name}"] = _histogram(file, name)
        except BadFileError as error:
            if not plan.config.skip_bad_files:
                raise
            bad[file.path] = str(error)
    inputs.skip(bad)
    if key.detail == keys.GENERATED:
        position = int(value_of(wanted.request.value))
        for where, histogram in found.items():
            if position >= len(histogram.edges):
                raise InputError(f"{where} has {len(histogram.edges) - 1} bins, and no bin {position}.")
        return {"weights": np.array([sum(histogram.values[position] for histogram in found.values())])}
    foreign.check_same_edges({where: histogram.edges for where, histogram in found.items()})
    values, variances = (
        np.sum([getattr(histogram, part) for histogram in found.values()], axis=0) for part in ("values", "variances")
    )
    if key.kind == keys.TOTALS:
        sums = {"weights": values.sum(), "squares": variances.sum(), "entries": sum(e.entries for e in found.values())}
        return {part: np.array([value]) for part, value in sums.items()}
    where, first = next(iter(found.items()))
    counts = foreign.counts_of_values(values, variances, plan.axes[wanted.axes[0]].sign, where)
    filled = np.packbits(np.ones(len(values), dtype=bool))
    return {"weights": counts.weights, "squares": counts.squares, "filled": filled, "foreign": first.edges}


def _histogram(file: io.InputFile, name: str) -> io.StoredHistogram:
    if file.data is None:
        return io.read_histogram(file, name)
    if not is_histogram(file.data):
        raise InputError(f"{name!r} cannot be read from {file.path}, which is in memory.")
    edges, values, variances = foreign.unpack(file.data, file.path.removeprefix("the data of "))
    # Such a histogram does not know its entries. The effective number equals them where there are no weights.
    entries = effective_entries(values.sum(), variances.sum())
    return io.StoredHistogram(edges, values, variances, round(float(np.nan_to_num(entries))))


def stored_bins(records: Mapping[str, Record], sign: float) -> Record:
    """Return the bins of some samples' histograms, which must agree."""
    foreign.check_same_edges({repr(name): record["foreign"] for name, record in records.items()})
    first = next(iter(records.values()))
    bins = foreign.bins_of_edges(first["foreign"], sign)
    return {"lowest": bins.lowest, "highest": bins.highest, "filled": first["filled"]}
