"""Time `heppr.run` on a few entries in memory, once imported, beside the same job by the command."""

import json
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks import simulation
from benchmarks.arrays import duration, race
from benchmarks.programs import measure
from benchmarks.rows import JOBS

import heppr

ENTRIES = 10_000


def main(scale: float) -> None:
    """Print both times. The job is small at any `scale`."""
    rng = np.random.default_rng(3)
    samples = {part: simulation.standard(rng, ENTRIES // 2, part) for part in ("signal", "background")}
    in_memory = JOBS["standard"] | {part: {"data": columns} for part, columns in samples.items()}
    with TemporaryDirectory() as name, warnings.catch_warnings():
        warnings.simplefilter("ignore", heppr.HepprWarning)
        for part, columns in samples.items():
            np.savez(Path(name, f"{part}.npz"), **columns)
        path = Path(name, "job.yaml")
        path.write_text(json.dumps(JOBS["standard"] | {part: f"{part}.npz" for part in samples} | {"output": "out"}))
        command = [sys.executable, "-m", "heppr", "run", str(path), "--no-plots", "--refill"]
        (ours, theirs), (_, run) = race([partial(heppr.run, in_memory, output=False), partial(measure, command)])
    if run.error:
        raise SystemExit(run.error)
    print("| Entries | `heppr.run(config, output=False)` | `heppr run --no-plots` | Speed-up |\n|--:|--:|--:|--:|")
    print(f"| {ENTRIES:,} | {duration(ours)} | {duration(theirs)} | {theirs / ours:.1f}x |")
