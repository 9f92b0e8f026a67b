"""The tables of each score's calibration, and of the bins of its reliability diagram."""

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.metrics.calibration_error import P_VALUE_FLOOR
from heppr.report.columns import identity, unit_rows
from heppr.report.screen import Section, ranked_if_any
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.calibration.results import calibration_of, losses_of, mix_of

MIXES = {"weighted": "for the classes as they are weighted", "equal": "for classes of equal weight"}

_LOSSES = [
    Column("brier", "Brier", "score", "Brier score: the mean squared difference of the probability from the truth."),
    Column("log_loss", "Log loss", "", "Log loss: the mean of −ln of the probability that the true class got."),
]
_ERROR = [
    Column("ece", "ECE", "", "ECE: the mean distance of the signal's share from the score, in ten bins.", digits=2),
    Column("ece_floor", "ECE", "of noise", "ECE of noise: what a calibrated score would get on average.", digits=2),
    Column("p_value", "p-value", "of ECE", floor=P_VALUE_FLOOR),
]
_BINS = [
    Column("low_edge", "Score", "above"),
    Column("high_edge", "Score", "up to"),
    Column("predicted", "Mean", "probability", digits=3),
    Column("observed", "Signal", "share"),
]


def mix_text(analysis: Analysis) -> str:
    """Say for which mix of the classes the numbers hold."""
    is_cut_after = mix_of(analysis) == "equal" and analysis.region
    return MIXES[mix_of(analysis)] + (" before the regions' cuts" if is_cut_after else "")


def tables(analysis: Analysis) -> list[Table]:
    """Return the numbers of each score, those of all classes together, and the bins."""
    notes, names = [f"This holds only {mix_text(analysis)}."], identity(analysis)
    columns = [*names, Column("signal_share", "Signal", "share", digits=3), *_LOSSES, *_ERROR]
    labels = {classifier.name: classifier.label for classifier in analysis.config.all_classifiers}
    together: list[Row] = [
        {"classifier": Named(name, labels[name]), "brier": losses.brier, "log_loss": losses.log_loss}
        for name, losses in losses_of(analysis).items()
    ]
    classifier = [Column("classifier", "Classifier")] if analysis.config.classifiers else []
    return [
        Table("calibration", f"Calibration {mix_text(analysis)}", columns, unit_rows(analysis, _summary)),
        Table("losses", "Losses of all classes together", [*classifier, *_LOSSES], together, notes),
        Table("reliability", "Reliability", [*names, *_BINS], unit_rows(analysis, _bins), notes),
    ]


def _summary(unit: Unit) -> list[Row]:
    if not (found := calibration_of(unit)):
        return []
    row: Row = {"signal_share": found.signal_share, "brier": found.brier, "log_loss": found.log_loss}
    return [row | {"ece": found.ece.value, "ece_floor": found.ece.floor, "p_value": found.ece.p_value}]


def _bins(unit: Unit) -> list[Row]:
    if not (found := calibration_of(unit)):
        return []
    edges = found.edges.round(12).tolist()
    return [
        {"low_edge": edges[row], "high_edge": edges[row + 1], "predicted": predicted, "observed": found.observed[row]}
        for row, predicted in enumerate(found.predicted.tolist())
    ]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    return ranked_if_any(tables, "calibration", ["ece", "ece_floor", "p_value"], ["brier", "log_loss"])
