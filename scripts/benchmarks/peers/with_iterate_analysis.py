"""An analysis by hand: `uproot.iterate`, and a boost-histogram for each process, score and weight.

Two processes take a sample at a time, unless the samples are many and small. It does less than heppr: it gives no
intervals, looks for no categories, and writes neither a workspace nor its sums.
"""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import groupby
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
PROCESSES = 2
MANY_SAMPLES = 100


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


def sample_of(path: str) -> str:
    """Return the sample that a file belongs to."""
    return Path(path).stem.rpartition("_")[0]


def fill_sample(paths: list[str], count: int, regions: dict[str, tuple[float, float]]) -> tuple[str, dict[Any, Any]]:
    """Return a sample's process, and its Σw and Σw² by region, score and variation."""
    sample, histograms = sample_of(paths[0]), {}
    for chunk in uproot.iterate(dict.fromkeys(paths, "Events"), ["pt", "weight", *SCORES, *FACTORS], library="np"):
        for region, (low, high) in regions.items():
            mask = (chunk["pt"] > low) & (chunk["pt"] <= high)
            columns = {name: values[mask] for name, values in chunk.items()}
            scores = {name: columns[name].astype(float) for name in SCORES}
            for variation, weight in weights(columns, scale_of(sample), count):
                for name, values in scores.items():
                    if (key := (region, name, variation)) not in histograms:
                        axis = bh.axis.Regular(BINS, *SCORES[name])
                        histograms[key] = bh.Histogram(axis, storage=bh.storage.Weight())
                    histograms[key].fill(values, weight=weight)
    return process_of(sample), {
        key: np.asarray(filled.view(flow=True)).view(float) for key, filled in histograms.items()
    }


def fill(files: tuple[str, ...], count: int, regions: dict[str, tuple[float, float]]) -> dict[Any, dict[str, Any]]:
    """Return each process's sums, by region, score and variation. Σw and Σw² take turns in them."""
    sums: dict[Any, dict[str, Any]] = defaultdict(dict)
    by_sample = [list(paths) for _, paths in groupby(files, sample_of)]
    with ProcessPoolExecutor(PROCESSES) as pool:
        # Sending a small sample's histograms back from another process takes longer than filling them.
        apply = map if len(by_sample) > MANY_SAMPLES else pool.map
        for process, of_sample in apply(partial(fill_sample, count=count, regions=regions), by_sample):
            for key, cells in of_sample.items():
                sums[key][process] = sums[key].get(process, 0) + cells
    return sums


def judge(files: tuple[str, ...], count: int, regions: dict[str, tuple[float, float]] | None = None) -> Numbers:
    """Give each signal's AUC, yields and working points, and what each variation does to its AUC and efficiencies."""
    nominal = {}
    for (region, score, variation), histograms in fill(files, count, regions or {"": (30, np.inf)}).items():
        bins = {process: cells[::2] for process, cells in histograms.items()}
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
