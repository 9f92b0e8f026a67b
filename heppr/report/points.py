"""The rows of working points, and the totals that their yields rest on."""

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.metrics.names import TOO_FEW, read_kappa
from heppr.metrics.points import WorkingPoint
from heppr.remember import cached
from heppr.report.columns import CUT, INVERSE, POINT, point_cells, shown, yield_kind
from heppr.report.curves import best_by_background
from heppr.report.rounding import round_number
from heppr.report.table import LOW_STATISTICS, Column, Row, Table, at_guard
from heppr.results.optimize import best_result, categories_of, point_results
from heppr.results.performance import PointResult, areas_of, guard_of, points_of

AT_A_POINT = ("signal_efficiency", INVERSE, "significance_improvement", "purity")
CELLS = [Column(name, name.upper()) for name in ("tp", "fp", "fn", "tn")]
TOTALS = [Column("signal_yield", "S", printed=False), Column("background_yield", "B", printed=False)]


@cached
def point_rows(analysis: Analysis) -> list[Row]:
    """Return a row with every metric for each working point and best cut."""
    return [cells | _point_row(unit, result) for cells, unit in shown(analysis) for result in point_results(unit)]


def totals_note(analysis: Analysis, *, labelled: bool = False) -> str:
    """State the S and B on which purity, precision-recall areas and significances rest, if there are any."""
    if not analysis.has_mix:
        return ""
    firsts = {name: members[0] for name, members in analysis.hypotheses.items()}
    if not firsts:
        return f"Purity, AP and significances depend on the yields, which are {yield_kind(analysis)}."
    several = len(analysis.signal) > 1
    names = {process.name: process.label if labelled else process.name for process in analysis.signal}
    signals = [
        round_number(areas_of(unit).signal_yield).text() + (f" ({names[name]})" if several else "")
        for name, unit in firsts.items()
    ]
    background = round_number(areas_of(next(iter(firsts.values()))).background_yield).text()
    totals = f"S = {', '.join(signals)} and B = {background}"
    return f"Purity, AP and significances are for {totals} ({yield_kind(analysis)})."


def totals(unit: Unit) -> Row:
    """Return the cells of the columns `TOTALS`."""
    return {"signal_yield": areas_of(unit).signal_yield, "background_yield": areas_of(unit).background_yield}


def _point_row(unit: Unit, result: PointResult) -> Row:
    point, best = result.point, best_result(unit)
    row = point_cells(result.name, point, unit.signal_is) | totals(unit) | result.metrics
    row |= {column.key: getattr(point, column.key) for column in CELLS}
    if unit.analysis.has_mix:
        row["reading"] = TOO_FEW if areas_of(unit).auc.reading == TOO_FEW else read_kappa(point.kappa)
    if best and result is best.result:
        row["figure_of_merit"] = best.figure_of_merit
        if best.at_guard:
            row["remark"] = at_guard(guard_of(unit))
        if best.significances:
            row["known_background"] = best.significances["asimov"]["known_background"]
        if categories := categories_of(unit):
            row["combined_significance"] = categories.significance
    for background, own in _by_background(unit, result).items():
        row[f"{INVERSE}[{background}]"] = own.estimate(INVERSE)
        row[f"remark[{background}]"] = LOW_STATISTICS if own.low_statistics else ""
    return row


def _by_background(unit: Unit, result: PointResult) -> dict[str, WorkingPoint]:
    """Return a cut against each of several backgrounds."""
    for position, own in enumerate(points_of(unit)):
        if own is result:
            return {name: points_of(alone)[position].point for name, alone in unit.by_background.items()}
    return best_by_background(unit)


def unit_tables(unit: Unit) -> list[Table]:
    """Return the areas and the cuts of any one unit, also of all signals together or of a pair of classes."""
    names = [name for name in ("auc", "average_precision") if unit.analysis.reports(name)]
    has_areas = unit.judgement.areas and unit.background
    areas: list[Row] = [{name: unit.scan.estimate(name) for name in names}] if has_areas else []
    metrics = AT_A_POINT if unit.judgement.areas else AT_A_POINT[:2]
    rows = [point_cells(result.name, result.point, unit.signal_is) | result.metrics for result in point_results(unit)]
    columns = [POINT, CUT, *(Column.of(name, remark="remark" if name == INVERSE else "") for name in metrics)]
    found = [Table("summary", "Areas", [*map(Column.of, names)], areas), Table("working_points", "Cuts", columns, rows)]
    return [table for table in found if table.rows]
