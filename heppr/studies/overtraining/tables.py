"""The table of the training set against the test set."""

from heppr.analysis.analysis import Analysis
from heppr.report.checks import gap_columns, kolmogorov_columns, training_cells
from heppr.report.columns import identity, shown
from heppr.report.screen import Section, ranked_if_any
from heppr.report.table import Column, Row, Table
from heppr.results.performance import areas_of
from heppr.studies.overtraining.results import overtraining_of

_OF_FOLDS = (
    "With folds, training and test are the same entries, scored by a model that trained on them and by the one that "
    "did not. The gap and the tests are paired. Where a cut reads the score, each model selects its own entries."
)


def tables(analysis: Analysis) -> list[Table]:
    """Return both sets' AUCs, and the tests."""
    rows: list[Row] = []
    for row, unit in shown(analysis):
        if found := overtraining_of(unit):
            areas = areas_of(unit)
            rows.append(row | training_cells(found) | {"test_auc": areas.auc, "test_separation": areas.separation})
    meaning = (
        "KS: the weighted Kolmogorov-Smirnov test of training against test set. A small p-value says that they differ."
    )
    separation = "Separation: ½Σ(s − b)²/(s + b) of the normalised distributions, as in TMVA."
    columns = [
        *identity(analysis),
        *gap_columns("auc"),
        *kolmogorov_columns("signal", meaning),
        *kolmogorov_columns("background"),
        Column("train_separation", printed=False),
        Column("test_separation", "Separation", "test", separation, digits=3, quoted=False),
    ]
    notes = [_OF_FOLDS] if analysis.config.uses_folds else []
    return [Table("overtraining", "Overtraining", columns, rows, notes)]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    return ranked_if_any(tables, "overtraining", ["auc_gap", "signal_p_value", "background_p_value"], ["train_auc"])
