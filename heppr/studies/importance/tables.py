"""The table of the inputs' importance."""

from heppr.analysis.analysis import Analysis
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.importance.results import importance_of


def input_labels(analysis: Analysis, model: str) -> list[Named]:
    """Return a model's inputs by falling importance, each with the label of the variable that shows it."""
    labels = {
        variable.expression: variable.label for variable in analysis.config.variables if variable.label != variable.name
    }
    return [Named(text, labels.get(text, "")) for text in importance_of(analysis)[model].losses]


def tables(analysis: Analysis) -> list[Table]:
    """Return the AUC that each model loses without each input."""
    found = importance_of(analysis)
    rows: list[Row] = [
        {"model": Named(name), "input": label, "auc_loss": result.losses[label.name]}
        for name, result in found.items()
        for label in input_labels(analysis, name)
    ]
    notes = [f"{name}: the AUC of {result.through} on {result.entries:,} entries." for name, result in found.items()]
    notes.append("An input that others can stand in for may lose little, however well it separates.")
    columns = [Column("model", "Model", repeats=True), Column("input", "Input"), Column("auc_loss", "AUC lost")]
    return [Table("importance", "AUC lost when an input is shuffled", columns, rows, notes)]
