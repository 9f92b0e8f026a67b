"""The rows of a cut flow: which cuts a process has, and in what order."""

from __future__ import annotations

from typing import NamedTuple

from heppr.analysis.blinding import has_blind_files
from heppr.config import Config, Sample
from heppr.config.cuts import name_of_cut
from heppr.store.processes import Process

OWN, COMMON, CANDIDATE, SPLIT, REGION = "sample", "top level", "best_candidate", "split", "region"


class Step(NamedTuple):
    """One row. Its `origin` says where the configuration gives it, and is empty for the row before every cut."""

    name: str
    origin: str = ""


START = Step("all entries")


def cuts_of(config: Config, sample: Sample, region: str) -> dict[Step, list[str]]:
    """Return a sample's steps after the start, each with the texts of its cuts."""
    steps: dict[Step, list[str]] = {}

    def add(origin: str, cuts: tuple[str, ...]) -> None:
        for cut in cuts:
            steps.setdefault(Step(name_of_cut(cut), origin), []).append(cut)

    add(OWN, tuple(cut for cut in sample.cuts if cut not in config.cuts))
    add(COMMON, config.cuts)
    if config.best_candidate:
        steps[Step("best candidate", CANDIDATE)] = []
    if config.split and not config.is_observed(sample):
        steps[Step("test set", SPLIT)] = [config.split.test]
    add(REGION, next((item.cuts for item in config.regions if item.name == region), ()))
    return steps


def steps_of(config: Config, process: Process, region: str) -> list[Step]:
    """Return a process's steps after the start. A cut that only some of its samples have lets the others pass."""
    steps = dict.fromkeys(step for sample in process.samples for step in cuts_of(config, sample, region))
    return sorted(steps, key=lambda step: step.origin != OWN)


def with_visible_data(config: Config, simulated: tuple[Process, ...]) -> tuple[Process, ...]:
    """Add the data, unless any are blind: the rows before the last cut would count those."""
    if not config.observed or has_blind_files(config):
        return simulated
    name = "observed"
    while any(process.name == name for process in simulated):
        name += " data"
    return (*simulated, Process(name, "Data", "black", config.observed))
