"""An analysis by hand: `uproot.iterate`, and a boost-histogram for each process, score and weight.

It does less than heppr: it gives no intervals, looks for no categories, and writes neither a workspace nor its sums.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boost_histogram as bh
import numpy as np
import uproot
from jobs import (
    BINS,
    FACTORS,
    REGIONS,
    SCORES,
    TARGETS,
    Numbers,
    from_bins,
    is_signal,
    main,
    process_of,
    scale_of,
    variations,
)

NOMINAL = ""


def weights(columns: dict[str, Any], scale: float, count: int) -> Iterator[tuple[str, Any]]:
    """Yield the nominal weight, and each varied one as a correction to it."""
    nominal = columns["weight"].astype(float) * scale
    for factor in FACTORS:
        nominal *= columns[factor]
    yield NOMINAL, nominal
    for name, (factor, slopes) in variations(count).items():
        others = nominal / columns[factor]
        for direction, slope in slopes.items():
            yield f"/variations/{name}/{direction}", others * (slope * columns[factor] + (1 - slope))


def fill(files: tuple[str, ...], count: int, regions: dict[str, tuple[float, float]]) -> dict[Any, dict[str, Any]]:
    """Return each process's histogram, by region, score and variation."""
    histograms: dict[Any, dict[str, Any]] = defaultdict(dict)
    for path in files:
        sample = Path(path).stem.rpartition("_")[0]
        process = process_of(sample)
        for chunk in uproot.iterate({path: "Events"}, ["pt", "weight", *SCORES, *FACTORS], library="np"):
            for region, (low, high) in regions.items():
                mask = (chunk["pt"] > low) & (chunk["pt"] <= high)
                columns = {name: values[mask] for name, values in chunk.items()}
                scores = {name: columns[name].astype(float) for name in SCORES}
                for variation, weight in weights(columns, scale_of(sample), count):
                    for name, values in scores.items():
                        by_process = histograms[region, name, variation]
                        if process not in by_process:
                            axis = bh.axis.Regular(BINS, *SCORES[name])
                            by_process[process] = bh.Histogram(axis, storage=bh.storage.Weight())
                        by_process[process].fill(values, weight=weight)
    return histograms


def judge(files: tuple[str, ...], count: int, regions: dict[str, tuple[float, float]] | None = None) -> Numbers:
    """Give each signal's AUC, yields and working points, and what each variation does to its AUC and efficiencies."""
    nominal = {}
    for (region, score, variation), histograms in fill(files, count, regions or {"": (30, np.inf)}).items():
        bins = {process: each.values(flow=True) for process, each in histograms.items()}
        background = sum(each for process, each in bins.items() if not is_signal(process))
        prefix = f"regions/{region}/" if region else ""
        for signal in filter(is_signal, bins):
            name = f"{score}/by_signal/{signal}"
            auc, *points = from_bins(name + variation, bins[signal], background)
            numbers = [auc]
            efficiency = bins[signal][::-1].cumsum() / bins[signal].sum()
            if variation == NOMINAL:
                nominal[region, name] = efficiency
                numbers += [*points, (f"discriminants/{name}/signal_yield", bins[signal].sum())]
                numbers += [(f"discriminants/{name}/background_yield", background.sum())]
            else:
                shifts = (efficiency - nominal[region, name])[nominal[region, name].searchsorted(TARGETS)]
                start = f"discriminants/{name}{variation}/working_points"
                numbers += [(f"{start}/{index}/signal_efficiency/shift", each) for index, each in enumerate(shifts)]
            yield from ((prefix + path, value) for path, value in numbers)


def analysis(*files: str) -> Numbers:
    """Twenty variations."""
    return judge(files, 20)


def regions(*files: str) -> Numbers:
    """Twenty variations in four regions."""
    return judge(files, 20, REGIONS)


def samples(*files: str) -> Numbers:
    """No variations."""
    return judge(files, 0)


def systematics(*files: str) -> Numbers:
    """A hundred variations."""
    return judge(files, 100)


if __name__ == "__main__":
    main(analysis, regions, samples, systematics)
