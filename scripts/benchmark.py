#!/usr/bin/env python
"""Time heppr beside its peers, as whole processes on two cores, and check that their results agree.

It needs the `all` extra and the `benchmark` dependency group. With `root` on the PATH, ROOT writes the inputs and
RDataFrame and TMVA are among the peers. The full-size inputs take 50 GB. Each row's configuration is left in the data
folder, under jobs/, to be run or profiled by itself. The exit code is 1 if a program failed or a result
disagreed.
"""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from benchmarks import scaling, tables
from benchmarks.programs import CORES, ROOT
from benchmarks.race import Race
from benchmarks.rows import ROWS

# These time calls within a process, and print their own tables.
IN_PROCESS = {
    "cluster": "The cost of a Dask task",
    "arrays": "`heppr.ml` on arrays in memory",
    "batches": "`heppr.Accumulator` in a training loop",
    "evaluate": "`heppr.evaluate` on two scores, beside scikit-learn",
    "in_memory": "`heppr.run` on arrays, beside the command",
    "figures": "Drawing figures",
    "tagger": "A flavour tagger's figures, beside puma",
}
SCALING = {"scaling": "Two workers beside two separate runs, and the serial share"}


def arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--list", action="store_true", help="list the rows")
    parser.add_argument(
        "--data", type=Path, default=Path("benchmark-data"), metavar="DIR", help="where inputs are kept"
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, metavar="F", help="multiply the entries by F: 0.01 tries the rows quickly"
    )
    parser.add_argument("--repeat", type=int, default=2, metavar="N", help="take the best of N runs (default: 2)")
    parser.add_argument("--no-peers", action="store_true", help="time heppr alone, and check nothing against a peer")
    parser.add_argument("--prepare", action="store_true", help="only write the inputs")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS | SCALING | IN_PROCESS]:
        parser.error(f"there is no row {unknown[0]!r}; --list shows the rows")
    if not ROOT and (lacking := [name for name in options.rows if name in ROWS and ROWS[name].needs_root]):
        parser.error(f"the row {lacking[0]!r} needs `root` on the PATH")
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    if not 0 < options.scale <= 100:
        parser.error("--scale must be above 0 and at most 100")
    return options


def main() -> int:
    """Run the chosen rows and print their tables."""
    options = arguments()
    if options.list:
        for name, title in ({name: row.title for name, row in ROWS.items()} | SCALING | IN_PROCESS).items():
            print(f"{name:20}{title}")
        return 0
    names = options.rows or [*(name for name, row in ROWS.items() if ROOT or not row.needs_root), *SCALING, *IN_PROCESS]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    race = Race(options.data.resolve(), options.scale, options.repeat, with_peers=not options.no_peers)
    rows = [ROWS[name] for name in names if name in ROWS]
    for row in rows:
        race.prepare(row)
    if options.prepare:
        return 0
    for row in rows:
        race.run(row)
    print(tables.method(race), *tables.results(race.outcomes), sep="\n\n", flush=True)
    if "scaling" in names:
        print(f"\n### {SCALING['scaling']}\n", flush=True)
        scaling.main(race)
    # These come last, since a child's peak memory counts from that of the process that starts it.
    for name in IN_PROCESS:
        if name in names:
            print(f"\n### {IN_PROCESS[name]}\n", flush=True)
            import_module(f"benchmarks.{name}").main(options.scale)
    return int(any(outcome.faults for outcome in race.outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
