"""The tables of signal against background: areas, working points, best cuts and yields."""

from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.metrics.names import CURVE_METRICS, CUT_METRICS, read_auc, read_kappa
from heppr.metrics.points import WorkingPoint
from heppr.metrics.significance import FIGURES_OF_MERIT, GUARD
from heppr.report.contents import common
from heppr.report.contents.common import CUT, POINT, REMARK, hypotheses, identity, named
from heppr.report.rounding import round_number
from heppr.report.table import AT_GUARD, LOW_STATISTICS, Column, Cut, Row, Table

BEST_CUT = "best cut"
INVERSE = "inverse_background_efficiency"
AT_TARGET = "At a target ε_s, the interval of bal. accuracy is for exactly that ε_s, and so is narrower."

_AT_A_POINT = ("signal_efficiency", INVERSE, "significance_improvement", "purity")
_CELLS = [Column(name, name.upper()) for name in ("tp", "fp", "fn", "tn")]
_TOTALS = [Column("signal_yield", "S", printed=False), Column("background_yield", "B", printed=False)]


def tables(analysis: Analysis) -> list[Table]:
    """Return the tables that do not depend on a referee's question."""
    points = [
        cells | _point_row(judged, name, point)
        for cells, judged in hypotheses(analysis)
        for name, point in points_of(judged)
    ]
    return [
        _summary(analysis),
        _working_points(analysis, points),
        _backgrounds(analysis, points),
        _classification(analysis, points),
        _errors(analysis, points),
        *_optima(analysis, points),
        _yields(analysis),
    ]


def points_of(judged: Judged) -> list[tuple[str, WorkingPoint]]:
    """Return the working points and then the best cut, by name."""
    points = [(each.name, each.point) for each in judged.points]
    return [*points, (BEST_CUT, judged.best_cut)] if judged.best_cut else points


def has_target(analysis: Analysis) -> bool:
    """Return whether some working point is set by its signal efficiency."""
    return any(each.request.signal_efficiency for _, judged in hypotheses(analysis) for each in judged.points)


def totals_note(analysis: Analysis, *, labelled: bool = False) -> str:
    """State the S and B on which purity, precision-recall areas and significances rest."""
    scans = {name: members[0].scan for name, members in analysis.hypotheses.items()}
    several = len(analysis.signal) > 1
    names = {each.name: each.label if labelled else each.name for each in analysis.signal}
    signals = [
        round_number(scan.signal.total).text() + (f" ({names[name]})" if several else "")
        for name, scan in scans.items()
    ]
    background = round_number(next(iter(scans.values())).background.total).text()
    totals = f"S = {', '.join(signals)} and B = {background}"
    return f"Purity, AP and significances are for {totals} ({common.yield_kind(analysis)})."


def background_columns(analysis: Analysis, name: str) -> list[Column]:
    """Return a metric's column against each background. A lone background has no cells for it."""
    return [
        Column.of(name, named(each), key=f"{name}[{each.name}]", remark=f"remark[{each.name}]")
        for each in analysis.background
    ]


def _totals(judged: Judged) -> Row:
    return {"signal_yield": judged.scan.signal.total, "background_yield": judged.scan.background.total}


def _summary(analysis: Analysis) -> Table:
    rows = []
    for row, judged in hypotheses(analysis):
        scan, most = judged.scan, judged.scan.max_significance_improvement
        row |= {metric.name: scan.estimate(metric.name) for metric in CURVE_METRICS} | _totals(judged)
        row |= {f"auc[{name}]": each.scan.estimate("auc") for name, each in judged.by_background.items()}
        row |= {
            "reading": read_auc(scan.auc),
            "auc_p_value": scan.auc_p_value,
            "auc_binning_error": scan.binning_error,
            "separation": judged.separation.value,
            "max_significance_improvement": most.merit,
            "remark": AT_GUARD if most.at_guard else "" if most.exists else LOW_STATISTICS,
        }
        rows.append(row | ({"partial_auc": judged.partial_auc} if judged.partial_auc else {}))
    low, high = analysis.config.metrics.partial_auc or (0, 1)
    most_meaning = f"max ε_s/√ε_b: over the cuts that {GUARD} effective background entries pass."
    columns = [
        *identity(analysis),
        Column.of("auc"),
        Column("reading", "Reading"),
        Column("partial_auc", "Partial AUC", meaning=f"Partial AUC: the mean ε_s for ε_b from {low:g} to {high:g}."),
        Column.of("average_precision"),
        Column.of("auc_pr"),
        Column("max_significance_improvement", "max ε_s/√ε_b", meaning=most_meaning, remark="remark"),
        REMARK,
        *(Column(key, printed=False) for key in ("auc_p_value", "auc_binning_error", "separation")),
        *(replace(column, printed=False) for column in background_columns(analysis, "auc")),
        *_TOTALS,
    ]
    return Table("summary", "Summary", columns, rows, [totals_note(analysis)])


def _point_row(judged: Judged, name: str, point: WorkingPoint) -> Row:
    beta, best = judged.samples.config.metrics.beta, judged.best_cut
    row = common.point_cells(name, point, judged.signal_is) | _totals(judged)
    row |= {metric.name: point.estimate(metric.name, beta=beta) for metric in CUT_METRICS}
    row |= {column.key: getattr(point, column.key) for column in _CELLS}
    row["reading"] = read_kappa(point.kappa)
    if best and point is best:
        row |= {"figure_of_merit": best.merit} | ({"remark": AT_GUARD} if best.at_guard else {})
        if judged.categories:
            row["combined_significance"] = judged.categories.significance
    position = next((at for at, each in enumerate(judged.points) if each.point is point), None)
    for background, each in judged.by_background.items():
        own = each.scan.follow(point) if position is None else each.points[position].point
        row[f"{INVERSE}[{background}]"] = own.estimate(INVERSE)
        row[f"remark[{background}]"] = LOW_STATISTICS if own.low_statistics else ""
    return row


def _working_points(analysis: Analysis, rows: list[Row]) -> Table:
    columns = [
        *identity(analysis),
        POINT,
        CUT,
        *(Column.of(name, remark="remark" * (name == INVERSE)) for name in _AT_A_POINT),
        *(Column.of(metric.name, printed=False) for metric in CUT_METRICS if metric.name not in _AT_A_POINT),
        *(replace(column, printed=False) for column in (*background_columns(analysis, INVERSE), *_CELLS)),
        REMARK,
        *_TOTALS,
    ]
    return Table("working_points", "Working points", columns, rows, [totals_note(analysis)])


def _backgrounds(analysis: Analysis, rows: list[Row]) -> Table:
    each = background_columns(analysis, INVERSE)
    remarks = [Column(column.remark, printed=False) for column in each]
    columns = [*identity(analysis), POINT, CUT, Column.of("signal_efficiency"), *each, *remarks]
    return Table("backgrounds", "1/ε_b against each background", columns, rows if len(each) > 1 else [])


def _errors(analysis: Analysis, rows: list[Row]) -> Table:
    columns = [
        *identity(analysis),
        POINT,
        *_CELLS,
        Column.of("background_efficiency", "type I error", remark="remark"),
        Column.of("false_negative_rate", "type II error"),
        REMARK,
    ]
    note = (
        f"TP and FN are the signal that passes and fails, and FP and TN the background ({common.yield_kind(analysis)})."
    )
    return Table("confusion_matrix", "Confusion matrices and error rates", columns, rows, [note])


def _classification(analysis: Analysis, rows: list[Row]) -> Table:
    beta, imbalance = analysis.config.metrics.beta, common.imbalance_note(analysis)
    metrics = [
        Column.of("balanced_accuracy"),
        Column.of("mcc", remark="remark"),
        Column.of("kappa"),
        Column("reading", "Reading", "of κ"),
        Column.of("f1"),
        Column.of("fbeta", f"β = {beta:g}", printed=beta != 1),
    ]
    metrics.insert(len(metrics) if imbalance else 0, Column.of("accuracy"))
    columns = [*identity(analysis), POINT, *metrics, REMARK, *_TOTALS]
    notes = [imbalance, totals_note(analysis), AT_TARGET * has_target(analysis)]
    return Table("classification", "Classification metrics", columns, rows, notes)


def _optima(analysis: Analysis, points: list[Row]) -> list[Table]:
    optimize = analysis.config.optimize
    if optimize is None:
        return []
    best = [row for row in points if "figure_of_merit" in row]
    symbol, uncertainty = FIGURES_OF_MERIT[optimize.figure_of_merit].symbol, optimize.background_uncertainty
    notes = [
        totals_note(analysis),
        f"The background is uncertain by {100 * uncertainty:g}% and by its own statistics."
        if uncertainty
        else "The background is taken as known exactly.",
    ]
    asimov = "Z_A: the median discovery significance, by the Asimov formula."
    columns = [
        *identity(analysis),
        CUT,
        Column(
            "figure_of_merit", symbol, meaning=asimov if optimize.figure_of_merit == "asimov" else "", remark="remark"
        ),
        Column.of("signal_efficiency"),
        Column.of(INVERSE),
        Column("tp", "S", "passing"),
        Column("fp", "B", "passing"),
        Column("combined_significance", "Z_A", f"{optimize.categories} categories", asimov, digits=3),
        REMARK,
        *_TOTALS,
    ]
    category_columns = [
        *identity(analysis),
        Column("category", "Category", meaning="Category: an entry belongs to the first whose cut it passes."),
        CUT,
        Column("signal_yield", "S"),
        Column("background_yield", "B"),
        Column("effective_background", "Effective", "entries of B", digits=3),
        Column("significance", "Z_A", meaning=asimov, digits=3),
    ]
    categories = [cells | row for cells, judged in hypotheses(analysis) for row in _categories(judged)]
    return [
        Table("best_cut", f"The cut with the highest {symbol}", columns, best, notes),
        Table("categories", "Optimal categories", category_columns, categories, notes),
    ]


def _categories(judged: Judged) -> list[Row]:
    found = judged.categories
    if found is None:
        return []
    order = slice(None, None, -int(judged.scan.sign))
    signal, background, edges = found.signal[order], found.background[order], found.short_edges[order].tolist()
    rows: list[Row] = [
        {
            "category": str(position + 1),
            "threshold": Cut(edges[position], judged.signal_is) if position < len(edges) else "the rest",
            "signal_yield": signal.weights[position],
            "background_yield": background.weights[position],
            "effective_background": background.effective[position],
            "significance": significance,
        }
        for position, significance in enumerate(found.significances[order])
    ]
    return [*rows, {"category": "combined", "threshold": "", "significance": found.significance, **_totals(judged)}]


def _yields(analysis: Analysis) -> Table:
    processes = {process.name: named(process) for process in analysis.processes}
    rows: list[Row] = [
        {**cells, "selection": name, "process": processes[process], **common.tally_cells(tally)}
        for cells, judged in hypotheses(analysis)
        for name, point in points_of(judged)
        for process, tally in judged.tallies(point).items()
    ]
    return common.yields(analysis, identity(analysis), rows)
