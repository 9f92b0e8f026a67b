"""What one task costs on Dask beyond its reading: the same entries in few files and in many, a task for each."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import numpy as np
import uproot
from benchmarks import simulation
from benchmarks.rows import JOBS
from distributed import Client, LocalCluster

import heppr

WORKERS = 2


def write(folder: Path, files: int, entries: int) -> dict[str, str]:
    """Write the standard job's samples, each in half of the files."""
    rng = np.random.default_rng(0)
    for part in ("signal", "background"):
        for index in range(files // 2):
            columns = simulation.standard(rng, entries // files, part)
            with uproot.recreate(folder / f"{part}_{files}_{index}.root") as file:
                file.mktree("Events", {name: values.dtype for name, values in columns.items()}).extend(columns)
    return {part: str(folder / f"{part}_{files}_*.root") for part in ("signal", "background")}


def main(scale: float) -> None:
    """Print the time of each division, and the worker time that one more task takes."""
    counts, entries, seconds = (16, 32 if scale < 1 else 256), max(100_000, round(8_000_000 * scale)), []
    cluster = LocalCluster(n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with TemporaryDirectory() as scratch, cluster, Client(cluster) as client, warnings.catch_warnings():
        warnings.simplefilter("ignore", heppr.HepprWarning)
        for count in counts:
            config, times = JOBS["standard"] | write(Path(scratch), count, entries), []
            for _ in range(3):
                start = perf_counter()
                with patch("heppr.fill.runners._LARGEST_TASK", 1), patch("heppr.io.is_splittable", lambda _: False):
                    heppr.run(config, output=Path(scratch, "results"), executor=client, no_plots=True, refill=True)
                times.append(perf_counter() - start)
            seconds.append(min(times))
    each = WORKERS * (seconds[1] - seconds[0]) / (counts[1] - counts[0])
    print(f"{entries:,} entries of the standard job, on {WORKERS} worker processes:")
    print(*(f"{time:.2f} s in {count} tasks." for time, count in zip(seconds, counts, strict=True)))
    print(f"One task, with its file's opening and its merge, costs {each * 1000:.0f} ms.")
