"""How much of a second core heppr turns into speed, and what follows from that for more cores."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.programs import measure
from benchmarks.race import HEPPR, Race, warm_up
from benchmarks.rows import ROWS

JOBS = ("analysis-large", "zlib-fourfold", "zstd-fourfold")
ESTIMATED_CORES = (16, 64)


def seconds_side_by_side(command: list[str], runs: int, workers: int, folder: Path) -> float:
    """Start some runs of one job together, each with an output folder of its own, and return their mean time."""
    with TemporaryDirectory(dir=folder) as scratch, ThreadPoolExecutor(runs) as pool:
        commands = [[*command, "-j", str(workers), "-o", str(Path(scratch, str(run)))] for run in range(runs)]
        finished = list(pool.map(measure, commands))
    for run in finished:
        if run.error:
            raise SystemExit(run.error)
    return sum(run.seconds for run in finished) / runs


def main(race: Race) -> None:
    """Print a Markdown table.

    Two separate runs slow each other through the memory and caches that they share, just as two workers do. So they
    show the most that two workers could do. The serial share is that which explains the rest by Amdahl's law.
    """
    estimates = " | ".join(f"Estimate for {cores} cores" for cores in ESTIMATED_CORES)
    print(f"| Job | One worker | Two such runs at once | Two workers | Work done | Serial share | {estimates} |")
    print("|---|" + "--:|" * (5 + len(ESTIMATED_CORES)))
    for name in JOBS:
        files, commands = race.prepare(ROWS[name])
        warm_up(files, {HEPPR: commands[HEPPR]})
        turns = [
            [seconds_side_by_side(commands[HEPPR], *counts, race.folder) for counts in ((1, 1), (2, 1), (1, 2))]
            for _ in range(race.repeat)
        ]
        alone, separate, together = map(min, zip(*turns, strict=True))
        serial = min(max(2 * together / separate - 1, 0), 1)
        cells = [ROWS[name].title, *(f"{seconds:.3g} s" for seconds in (alone, separate, together))]
        cells += [f"{separate / (2 * together):.0%}", f"{serial:.0%}"]
        cells += [f"{1 / (serial + (1 - serial) / cores):.1f}x" for cores in ESTIMATED_CORES]
        print(f"| {' | '.join(cells)} |", flush=True)
