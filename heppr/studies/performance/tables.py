"""The tables of signal against background: areas, working points, best cuts and yields."""

from collections.abc import Callable
from dataclasses import replace
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.metrics.names import CURVE_METRICS, CUT_METRICS
from heppr.report.columns import (
    CUT,
    IMBALANCED,
    INVERSE,
    POINT,
    REMARK,
    background_columns,
    identity,
    imbalance_note,
    imbalance_of,
    shown,
    yield_kind,
)
from heppr.report.points import AT_A_POINT, CELLS, TOTALS, point_rows, totals, totals_note
from heppr.report.screen import Section, highest_first, ranked, ranking, value_of
from heppr.report.table import LOW_STATISTICS, Cell, Column, Row, Table, at_guard, csv_only
from heppr.report.terminal import WIDTH
from heppr.results.optimize import BEST_CUT
from heppr.results.performance import areas_of, guard_of

_AT_TARGET = (
    "At a target efficiency, the intervals of the other efficiency, {} are widened to hold "
    "at exactly that target as well as at the printed cut."
)


def tables(analysis: Analysis) -> list[Table]:
    """Return the tables of a binary job's areas and working points. Classes have their own."""
    if not analysis.hypotheses:
        return []
    points = point_rows(analysis)
    found = [_summary(analysis), _working_points(analysis, points), _backgrounds(analysis, points)]
    if analysis.has_mix:
        found += [_classification(analysis, points), _errors(analysis, points)]
    return found


def _summary(analysis: Analysis) -> Table:
    rows = []
    for row, unit in shown(analysis):
        areas = areas_of(unit)
        most, guard = areas.max_significance_improvement, guard_of(unit)
        no_cut = LOW_STATISTICS._replace(meaning=f"fewer than {guard:g} effective background entries pass")
        row |= {metric.name: getattr(areas, metric.name) for metric in CURVE_METRICS if analysis.reports(metric.name)}
        row |= totals(unit)
        row |= {f"auc[{name}]": areas_of(alone).auc for name, alone in unit.by_background.items()}
        row |= {
            "reading": areas.auc.reading,
            "auc_p_value": areas.auc.p_value,
            "auc_binning_error": areas.auc.binning_error,
            "separation": areas.separation,
            "max_significance_improvement": most,
            "remark": at_guard(guard) if most.at_guard else no_cut if isnan(most.value) else "",
        }
        rows.append(row | ({"partial_auc": areas.partial_auc} if areas.partial_auc else {}))
    low, high = analysis.config.metrics.partial_auc or (0, 1)
    most_meaning = (
        f"max ε_s/√ε_b: over the cuts that {guard_of(analysis.shown[0]):g} effective background entries pass."
    )
    columns = [
        *identity(analysis),
        Column.of("auc"),
        Column("reading", "Reading", quoted=False),
        Column("partial_auc", "Partial AUC", meaning=f"Partial AUC: the mean ε_s for ε_b from {low:g} to {high:g}."),
        Column.of("average_precision"),
        Column.of("auc_pr", quoted=False),
        Column("max_significance_improvement", "max ε_s/√ε_b", meaning=most_meaning, remark="remark"),
        REMARK,
        *csv_only("auc_p_value", "auc_binning_error", "separation"),
        *(replace(column, printed=False) for column in background_columns(analysis, "auc")),
        *TOTALS,
    ]
    return Table("summary", "Summary", columns, rows, [totals_note(analysis)], best_first=highest_first("auc"))


def _working_points(analysis: Analysis, rows: list[Row]) -> Table:
    has_target = any(named.at_target for unit in analysis.shown for named in unit.points)
    columns = [
        *identity(analysis),
        POINT,
        CUT,
        *(
            Column.of(name, remark="remark" if name == INVERSE else "", quoted=name != "significance_improvement")
            for name in AT_A_POINT
        ),
        Column("rate", printed=False),
        *(Column.of(metric.name, printed=False) for metric in CUT_METRICS if metric.name not in AT_A_POINT),
        *(replace(column, printed=False) for column in (*background_columns(analysis, INVERSE), *CELLS)),
        REMARK,
        *TOTALS,
    ]
    widened = "1/ε_b, ε_s/√ε_b and purity" if analysis.has_mix else "1/ε_b and ε_s/√ε_b"
    notes = [totals_note(analysis), _AT_TARGET.format(widened) if has_target else ""]
    return Table("working_points", "Working points", columns, rows, notes)


def _backgrounds(analysis: Analysis, rows: list[Row]) -> Table:
    rejections = background_columns(analysis, INVERSE)
    columns = [*identity(analysis), POINT, replace(CUT, quoted=False), Column.of("signal_efficiency"), *rejections]
    columns += csv_only(*(column.remark for column in rejections))
    return Table("backgrounds", "1/ε_b against each background", columns, rows if len(rejections) > 1 else [])


def _errors(analysis: Analysis, rows: list[Row]) -> Table:
    columns = [
        *identity(analysis),
        POINT,
        *CELLS,
        Column.of("background_efficiency", "type I error", remark="remark"),
        Column.of("false_negative_rate", "type II error"),
        REMARK,
    ]
    note = f"TP and FN are the signal that passes and fails, and FP and TN the background ({yield_kind(analysis)})."
    return Table("confusion_matrix", "Confusion matrices and error rates", columns, rows, [note])


def _classification(analysis: Analysis, rows: list[Row]) -> Table:
    beta, imbalance = analysis.config.metrics.beta, imbalance_note(analysis)
    metrics = [
        Column.of("balanced_accuracy"),
        Column.of("mcc", remark="remark"),
        Column.of("kappa"),
        Column("reading", "Reading", "of κ", quoted=False),
        Column.of("f1", quoted=False),
        Column.of("fbeta", f"β = {beta:g}", printed=beta != 1),
    ]
    metrics.insert(len(metrics) if imbalance else 0, Column.of("accuracy", quoted=not imbalance))
    columns = [*identity(analysis), POINT, *metrics, REMARK, *TOTALS]
    notes = [imbalance, totals_note(analysis)]
    return Table("classification", "Classification metrics", columns, rows, notes)


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    if not analysis.hypotheses:
        return []
    summary = tables["summary"]
    if analysis.config.has_rates:
        # The table of the rates has the working points.
        section = ranked(summary, summary, ["auc", "reading"], ["partial_auc"])
        return [replace(section, legend="ε_s: the share of the selected signal that passes.")]
    optional = ["partial_auc", "max_significance_improvement"]
    if len(heading := totals_note(analysis)) > 2 * WIDTH:
        heading = "Purity, AP and significances are for the S and B in tables/summary.csv."
    legend = "ε_s, ε_b: the shares of signal and background that pass. ρ: purity. AP: average precision."
    section = ranked(summary, summary, ["auc", "reading", "average_precision"], optional)
    found = [replace(section, heading=heading, legend=legend)]
    if points := tables.get("working_points"):
        columns, optional = list(points.columns), ["purity", "significance_improvement"]
        has_several = len(analysis.background) > 1
        if has_several:
            rejections = background_columns(analysis, INVERSE)
            columns += [*rejections, Column.of(INVERSE, "all", remark="remark")]
            optional = [column.key for column in rejections] + optional
        needed = ["working_point", "threshold", "signal_efficiency", INVERSE]
        section = ranked(summary, replace(points, columns=columns), needed, optional, optional if has_several else ())
        found.append(replace(section, priority=1))
    if table := tables.get("classification"):
        table = replace(table, columns=table.columns + tables["confusion_matrix"].columns)
        # This table is shown unasked, so it gives up its room to those that were asked for.
        asked = any(name in tables for name in ("best_cut", "comparison", "overtraining", "groups", "calibration"))
        found.append(replace(_one_cut(analysis, table, ranking(summary)), priority=2, spare=asked))
    return found


def _one_cut(analysis: Analysis, table: Table, rank: Callable[[Row], tuple[int, ...]]) -> Section:
    """Show one cut of each discriminant: the best cut, or else the working point with the highest MCC."""
    chosen: dict[tuple[Cell, Cell], Row] = {(row["signal"], row["discriminant"]): row for row in table.rows}
    for row in sorted(table.rows, key=lambda row: ("figure_of_merit" in row, value_of(row["mcc"]))):
        chosen[row["signal"], row["discriminant"]] = row
    best = analysis.config.optimize is not None and not analysis.is_control
    title = f"At the {BEST_CUT if best else 'working point with the highest MCC'}"
    if imbalanced := (imbalance := imbalance_of(analysis)) >= IMBALANCED:
        title += f" (classes of {imbalance:,.0f} to 1, so accuracy says little)"
    first = ["signal", "discriminant"] if best else ["signal", "discriminant", "working_point"]
    accuracies = ["balanced_accuracy"] if imbalanced else ["accuracy", "balanced_accuracy"]
    last = ["background_efficiency", "false_negative_rate", "kappa", "reading", "f1"]
    table = replace(table, title=title, rows=list(chosen.values())).only([*first, *accuracies, "mcc", *last])
    return Section(table, ["mcc", *accuracies, "kappa", "f1"], rank, ["accuracy", *last])
