"""The table of the folds."""

from heppr.analysis.analysis import Analysis
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.columns import identity, shown
from heppr.report.table import Column, Row, Table
from heppr.results.folds import agreement_of, folds_of


def tables(analysis: Analysis) -> list[Table]:
    """Return each fold's AUC."""
    rows: list[Row] = []
    for cells, unit in shown(analysis):
        if folds := folds_of(unit):
            cells |= {"p_value": agreement_of(folds)}
            rows += [cells | {"fold": at, "auc": fold.auc} for at, fold in enumerate(folds)]
    meaning = "p-value: the χ² test of all folds having one AUC."
    columns = [
        *identity(analysis),
        Column("p_value", "p-value", "of equal folds", meaning, repeats=True, floor=P_VALUE_FLOOR),
        Column("fold", "Fold"),
        Column.of("auc"),
    ]
    return [Table("folds", "Folds", columns, rows, ["Each fold is judged by the score that never trained on it."])]
