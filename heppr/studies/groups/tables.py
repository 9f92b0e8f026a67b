"""The table of the groups of trainings."""

from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.report.columns import INVERSE, REMARK, identity, named
from heppr.report.screen import Section, ranked
from heppr.report.table import LOW_STATISTICS, Column, Row, Table
from heppr.studies.groups import groups_of

_EFFICIENCIES = (0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def tables(analysis: Analysis) -> list[Table]:
    """Return each group at a few signal efficiencies."""
    rows: list[Row] = [
        {
            "signal": named(group.units[0].signal[0]),
            "group": group.name,
            "members": len(group.members),
            "auc": group.auc,
            "signal_efficiency": target,
            INVERSE: group.inverse_background_efficiency[at],
            "significance_improvement": group.significance_improvement[at],
            "remark": LOW_STATISTICS if group.low_statistics[at] else "",
        }
        for group in groups_of(analysis)
        for at, target in enumerate(group.signal_efficiency.tolist())
        if target in _EFFICIENCIES
    ]
    columns = [
        identity(analysis)[0],
        Column("group", "Group", repeats=True),
        Column("members", "Members", repeats=True),
        replace(Column.of("auc"), repeats=True),
        Column.of("signal_efficiency"),
        Column.of(INVERSE, remark="remark"),
        Column.of("significance_improvement"),
        REMARK,
    ]
    note = "Each is the median of the members, with the range that would hold 68% of further trainings."
    return [Table("groups", "Groups of trainings", columns, rows, [note])]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    if not (table := tables.get("groups")):
        return []
    rows = [row for row in table.rows if row["signal_efficiency"] == 0.5]
    table = replace(table, title=f"{table.title}: median and central 68%", rows=rows)
    return [ranked(tables["summary"], table, ["group", "members", "auc", "signal_efficiency", INVERSE], [])]
