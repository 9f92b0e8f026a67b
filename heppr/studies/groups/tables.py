"""The table of the groups of trainings."""

from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.report.columns import INVERSE, REMARK, identity, named
from heppr.report.screen import Section, ranked
from heppr.report.table import AT_GUARD, LOW_STATISTICS, Column, Named, Row, Table
from heppr.studies.groups.results import Group, groups_of

_EFFICIENCIES = (0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_MAXIMUM = "max_significance_improvement"


def tables(analysis: Analysis) -> list[Table]:
    """Return each group at a few signal efficiencies."""
    rows: list[Row] = [
        {
            **_cells(group),
            "signal_efficiency": target,
            INVERSE: group.inverse_background_efficiency[at],
            "significance_improvement": group.significance_improvement[at],
            "remark": LOW_STATISTICS if group.low_statistics[at] else "",
        }
        for group in groups_of(analysis)
        for at, target in enumerate(group.signal_efficiency.tolist())
        if target in _EFFICIENCIES
    ]
    maxima = [_cells(group) | _maximum(group) for group in groups_of(analysis)]
    first = [
        identity(analysis)[0],
        Column("group", "Group", repeats=True),
        Column("parameter", Named("Parameter", analysis.config.parameter_label or ""), digits=6, repeats=True),
        Column("members", "Members", repeats=True),
        Column.of("auc", repeats=True),
    ]
    maximum = Column.of("significance_improvement", "maximum", key=_MAXIMUM, remark="remark")
    columns = [
        *first,
        Column.of("signal_efficiency"),
        Column.of(INVERSE, remark="remark"),
        Column.of("significance_improvement", remark="remark"),
        REMARK,
    ]
    note = "Each is the median of the members, with the range that would hold 68% of further trainings."
    return [
        Table("groups", "Groups of trainings", columns, rows, [note]),
        Table(
            "groups_maximum", "Maximum significance improvement of groups", [*first, maximum, REMARK], maxima, [note]
        ),
    ]


def _maximum(group: Group) -> Row:
    most = group.max_significance_improvement
    return {_MAXIMUM: most, "remark": AT_GUARD if most.at_guard else ""}


def _cells(group: Group) -> Row:
    cells: Row = {"signal": named(group.units[0].signal[0]), "group": group.name, "members": len(group.members)}
    return cells | {"auc": group.auc} | ({} if group.parameter is None else {"parameter": float(group.parameter)})


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    if not (table := tables.get("groups")):
        return []
    maxima = tables["groups_maximum"]
    halves = (row for row in table.rows if row["signal_efficiency"] == 0.5)
    rows = [
        row | {_MAXIMUM: most[_MAXIMUM], "guard": most["remark"]} for row, most in zip(halves, maxima.rows, strict=True)
    ]
    columns = [*table.columns, replace(maxima.only([_MAXIMUM]).columns[0], remark="guard")]
    table = replace(table, title=f"{table.title}: median, and 68% of further trainings", columns=columns, rows=rows)
    # With a parameter there is no room for both, and the maximum is what such a scan is about.
    if any("parameter" in row for row in rows):
        return [ranked(tables["summary"], table, ["group", "parameter", "members", "auc", _MAXIMUM], [])]
    return [ranked(tables["summary"], table, ["group", "members", "auc", "signal_efficiency", INVERSE], [_MAXIMUM])]
