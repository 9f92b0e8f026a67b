"""Checks of rates, of variables that only the signal has, and of a job without a background."""

from heppr.config.model import Config
from heppr.config.problems import Problems
from heppr.config.samples import INPUT_KEYS, NORMALISATIONS


def check_triggers(written: Config, config: Config, problems: Problems) -> None:
    """Record the keys that have no meaning with or without a background, or its rate."""
    _check_rates(config, problems)


def _check_rates(config: Config, problems: Problems) -> None:
    for location, sample in config.located(*(key for key in INPUT_KEYS if key != "background")):
        problems.refuse(location, sample, ("rate",), "outside `background`")
    if not config.has_rates:
        for location, point in config.located("working_points"):
            if point.rate is not None:
                message = "A point at a rate needs the `rate` of the `background`, in kHz before the cuts."
                problems.add((*location, "rate"), message, ("rate", "background"))
        return
    for location, sample in config.located("background"):
        if sample.rate is None:
            problems.add(location, "Another background has a `rate`, so all must. Give this one its own.", ("rate",))
        else:
            problems.refuse(location, sample, NORMALISATIONS, "beside `rate`, which normalises this sample")
    problems.refuse((), config, ("observed",), "for a background with a `rate`, which predicts no number of events")
    problems.refuse((), config, ("best_candidate",), "for a background with a `rate`, whose entries must be events")
    problems.refuse((), config, ("reweight",), "for a background with a `rate`, which new weights would change")
