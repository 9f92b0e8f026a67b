"""Checks of rates, of variables that only the signal has, and of a job without a background."""

from heppr.config.model import Config
from heppr.config.problems import Problems
from heppr.config.samples import INPUT_KEYS, NORMALISATIONS

_NEED_BACKGROUND = (
    *("reference", "optimize", "fit", "observed", "exports", "reweight"),
    *("train", "split", "variables", "importance", "calibration", "agreement", "parameter_label"),
)
_NEED_BACKGROUND_IN_ITEMS = {
    "signal": ("train", "parameter"),
    "discriminants": ("group", "parameter", "scan"),
    "working_points": ("background_efficiency",),
    "regions": ("fit",),
}


def check_triggers(written: Config, config: Config, problems: Problems) -> None:
    """Record the keys that have no meaning with or without a background, or its rate."""
    _check_rates(config, problems)
    if config.kind != "binary":
        for location, variable in written.located("versus"):
            problems.refuse(location, variable, ("signal_only",), "without a `signal`")
    if config.lacks_background and "background" not in problems.damaged:
        _check_signal_alone(written, problems)


def _check_signal_alone(written: Config, problems: Problems) -> None:
    reason = "without a `background`"
    problems.refuse((), written, _NEED_BACKGROUND, reason)
    problems.refuse(("metrics",), written.metrics, ("beta", "partial_auc"), reason)
    for key, refused in _NEED_BACKGROUND_IN_ITEMS.items():
        for location, item in written.located(key):
            problems.refuse(location, item, refused, reason)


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
    reason = "for a background with a `rate`, which predicts no number of events"
    problems.refuse((), config, ("observed", "optimize", "fit"), reason)
    problems.refuse(("metrics",), config.metrics, ("beta",), reason)
    for location, region in config.located("regions"):
        problems.refuse(location, region, ("fit",), reason)
    problems.refuse((), config, ("best_candidate",), "for a background with a `rate`, whose entries must be events")
    problems.refuse((), config, ("reweight",), "for a background with a `rate`, which new weights would change")
    if config.calibration is True:
        message = "A rate in kHz and a sum of the signal's weights make no mix of classes. Give `calibration: equal`."
        problems.add(("calibration",), message, ("rate",))
