"""Checks that span several keys."""

from heppr.config.model import Config
from heppr.config.problems import Problems


def check(written: Config, config: Config, problems: Problems) -> None:
    """Record every mistake that shows without the input files."""
    if not config.all_samples:
        problems.add((), "Give `signal` and `background`, or `classes`, or `target`.")
