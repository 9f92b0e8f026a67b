"""Which tables a job has, and what they hold."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from heppr.analysis.analysis import Analysis
from heppr.report.contents import binary, multiclass, regression, studies
from heppr.report.contents.common import partial_note
from heppr.report.table import Table

# The files, the report and the terminal all show the same tables.
_made: WeakKeyDictionary[Analysis, dict[str, Table]] = WeakKeyDictionary()


def tables_of(analysis: Analysis) -> dict[str, Table]:
    """Return every table that has rows, by name, the most important first."""
    if analysis not in _made:
        if analysis.multiclass:
            tables = multiclass.tables(analysis, analysis.multiclass)
        elif analysis.regression:
            tables = regression.tables(analysis)
        else:
            tables = binary.tables(analysis) + studies.tables(analysis)
        partial = partial_note(analysis)
        _made[analysis] = {table.name: replace(table, partial=partial) for table in tables if table.rows}
    return _made[analysis]
