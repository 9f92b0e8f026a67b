"""The list of all studies."""

from heppr.config import Config
from heppr.studies import (
    Study,
    calibration,
    candidates,
    classes,
    comparison,
    cutflow,
    exports,
    fit,
    folds,
    groups,
    importance,
    observed,
    optimize,
    overtraining,
    parameter,
    performance,
    rates,
    regression,
    reweight,
    scan,
    taggers,
    variables,
    variations,
    versus,
    yields,
)

STUDIES = [
    classes.STUDY,
    regression.STUDY,
    performance.STUDY,
    performance.SIGNAL_ALONE,
    rates.STUDY,
    optimize.STUDY,
    fit.STUDY,
    parameter.STUDY,
    yields.STUDY,
    cutflow.STUDY,
    observed.STUDY,
    comparison.STUDY,
    overtraining.STUDY,
    folds.STUDY,
    calibration.STUDY,
    versus.STUDY,
    variations.STUDY,
    groups.STUDY,
    taggers.STUDY,
    scan.STUDY,
    reweight.STUDY,
    variables.STUDY,
    importance.STUDY,
    exports.STUDY,
    candidates.STUDY,  # It checks the trees that all others read, so it comes last.
]
"""In the order of their tables and figures."""


def studies_of(config: Config) -> list[Study]:
    """Return the studies that a configuration asks for."""
    return [study for study in STUDIES if study.is_asked(config)]
