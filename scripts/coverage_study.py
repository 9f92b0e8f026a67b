#!/usr/bin/env python
"""Measure on seeded toys how often intervals hold the truth and tests raise false alarms, for docs/statistics.md."""

import argparse
import pkgutil
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

import coverage_toys
import numpy as np

MODULES = {
    module.name: import_module(f"coverage_toys.{module.name}")
    for module in pkgutil.iter_modules(coverage_toys.__path__)
}
TOPICS = {name: module.TABLES for name, module in MODULES.items() if hasattr(module, "TABLES")}


def print_table(heading: str, toy: Callable[..., coverage_toys.Outcomes], cases: Sequence[object], toys: int) -> None:
    """Print a Markdown table in per cent, with a column for each case and a row for each outcome."""
    columns = [coverage_toys.shares(partial(toy, case), toys, seed) for seed, case in enumerate(cases)]
    print(f"| {heading} |", " | ".join(map(str, cases)), "|")
    print("|---|" + "---|" * len(cases))
    for title in dict.fromkeys(title for column in columns for title in column):
        cells = (" / ".join(f"{100 * share:.0f}" for share in column.get(title, [np.nan])) for column in columns)
        print(f"| {title} |", " | ".join(cells).replace("nan", "–"), "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=2000, help="for each column")
    parser.add_argument("--topics", nargs="+", choices=TOPICS, default=list(TOPICS), help="default: all")
    arguments = parser.parse_args()
    for topic in arguments.topics:
        for heading, (toy, cases) in TOPICS[topic].items():
            print_table(heading, toy, cases, arguments.toys)


if __name__ == "__main__":
    main()
