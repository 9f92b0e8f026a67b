"""Requests that a histogram in the input answers: a sample's score, or its sum of generator weights."""

from collections.abc import Mapping, Sequence

import numpy as np

from heppr import io
from heppr.binning import foreign
from heppr.errors import BadFileError, InputError
from heppr.expressions.builders import value_of
from heppr.fill.histograms import Histograms
from heppr.fill.requests import Key, Kind, merge_records
from heppr.workflow.plan import Plan


def read_stored(plan: Plan, files: Mapping[Key, Sequence[io.InputFile]], histograms: Histograms) -> dict[str, str]:
    """Add those records to `histograms`. Return why files were bad, if the configuration skips such."""
    bad, edges = {}, {}
    for key, listed in files.items():
        name = plan.origins[key].histogram
        assert name is not None
        record = histograms.records[key] = {}
        for file in listed:
            try:
                stored = io.read_histogram(file, name)
            except BadFileError as error:
                if not plan.config.skip_bad_files:
                    raise
                bad[file.path] = str(error)
                continue
            if key.kind is Kind.SCORE:
                sign, where = plan.scores[key.score].sign, f"{file.path}:{name}"
                edges[where] = stored.edges
                foreign.check_same_edges({each: edges[each] for each in (next(iter(edges)), where)})
                histograms.bins.setdefault(key.score, foreign.bins_of_edges(stored.edges, sign))
                counts = foreign.counts_of_values(stored.values, stored.variances, sign, where)
                merge_records(record, {"weights": counts.weights, "squares": counts.squares})
            elif key.detail == "generated":
                position = int(value_of(plan.requests[key].value))
                if position >= len(stored.edges):
                    raise InputError(f"{file.path}:{name} has {len(stored.edges) - 1} bins, and no bin {position}.")
                merge_records(record, {"weights": stored.values[[position]]})
            else:
                sums = {"weights": stored.values.sum(), "squares": stored.variances.sum(), "entries": stored.entries}
                merge_records(record, {field: np.array([value]) for field, value in sums.items()})
    return bad
