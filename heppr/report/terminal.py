"""The summary that the command prints: what of the tables fits one screen."""

import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.metrics.intervals import Estimate
from heppr.report.contents import common, tables_of
from heppr.report.contents.binary import AT_TARGET, BEST_CUT, INVERSE, background_columns, has_target, totals_note
from heppr.report.screen import Line, Section, allot, lay_out, paragraph
from heppr.report.table import REMARKS, Cell, Column, Row, Table

WIDTH, HEIGHT = 100, 40
_NEVER_SHOWN = ("versus", "sculpting", "variations")


def summary_text(analysis: Analysis, width: int = WIDTH) -> str:
    """Return the summary as plain text."""
    return "\n".join(line.text for line in _lines(analysis, width))


def print_summary(analysis: Analysis) -> None:
    """Print the summary to standard output, for the width of its terminal."""
    lines = _lines(analysis, shutil.get_terminal_size((WIDTH, HEIGHT)).columns)
    encoding = sys.stdout.encoding or "utf-8"
    texts = [line.text.encode(encoding, "backslashreplace").decode(encoding) for line in lines]
    if not sys.stdout.isatty():
        print(*texts, sep="\n")
        return
    from rich.console import Console

    console = Console(highlight=False)
    for text, line in zip(texts, lines, strict=True):
        console.out(text, style=line.style)


def _lines(analysis: Analysis, width: int) -> list[Line]:
    tables = tables_of(analysis)
    view = {"binary": _binary, "multiclass": _multiclass, "regression": _regression}[analysis.config.kind]
    heading, sections, legend = view(analysis, tables)
    sections = [each for each in sections if each.table.rows]

    def screen(kept: list[list[Row]], width: int) -> list[Line]:
        body, left_out = lay_out(sections, kept, width)
        names = ", ".join(dict.fromkeys([*left_out, *(name for name in _NEVER_SHOWN if name in tables)]))
        marks = [remark.note for remark in REMARKS if any(remark.sign in line.text for line in body)]
        if not analysis.config.optimize and has_target(analysis) and any("Bal. accuracy" in e.text for e in body):
            marks.append(AT_TARGET)
        pointer = [] if names else ["The full tables are in tables/ and report.html."]
        return [
            *paragraph(common.partial_note(analysis), width, "bold yellow"),
            *paragraph(common.headline(analysis), width, "bold"),
            *paragraph(heading, width),
            *body,
            Line(""),
            *paragraph(" ".join([legend, *marks, "Intervals are 68%.", *pointer]), width, "dim"),
            *paragraph(names and f"Left out, but in tables/: {names}.", width),
        ]

    # The prose depends on the rows, and the command adds a line of its own.
    for height in range(HEIGHT - 6, 0, -1):
        kept = allot(sections, height)
        if len(lines := screen(kept, WIDTH)) < HEIGHT:
            break
    # A narrow terminal is taller for its wrapped prose, and shows the same rows.
    return lines if width == WIDTH else screen(kept, width)


def _value(cell: Cell) -> float:
    """Return what to sort an estimate by. One that is undefined is the lowest."""
    return cell.value if isinstance(cell, Estimate) and cell.value == cell.value else float("-inf")


def _ranking(summary: Table) -> Callable[[Row], tuple[int, ...]]:
    """Rank each signal's discriminants by AUC, so that what is abridged keeps the best for every signal."""
    ranks: dict[Cell, dict[Cell, int]] = {row["signal"]: {} for row in summary.rows}
    for row in sorted(summary.rows, key=lambda row: -_value(row["auc"])):
        ranks[row["signal"]][row["discriminant"]] = len(ranks[row["signal"]])
    order = {signal: position for position, signal in enumerate(ranks)}
    return lambda row: (ranks[row["signal"]].get(row.get("discriminant"), 0), order[row["signal"]])


def _binary(analysis: Analysis, tables: dict[str, Table]) -> tuple[str, list[Section], str]:
    rank, who = _ranking(tables["summary"]), ["signal", "discriminant"]

    def section(table: Table, needed: list[str], optional: list[str], bare: Sequence[str] = ()) -> Section:
        return Section(table.only([*who, *needed, *optional]), optional, rank, bare)

    optional = ["partial_auc", "max_significance_improvement"]
    sections = [section(tables["summary"], ["auc", "reading", "average_precision"], optional)]
    if points := tables.get("working_points"):
        each = background_columns(analysis, INVERSE) if len(analysis.background) > 1 else []
        columns = [*points.columns, *each, *([Column.of(INVERSE, "all", remark="remark")] if each else [])]
        optional = [*(column.key for column in each), "purity", "significance_improvement"]
        needed = ["working_point", "threshold", "signal_efficiency", INVERSE]
        shown = section(replace(points, columns=columns), needed, optional, optional if each else ())
        sections.append(replace(shown, priority=1))
    if table := tables.get("best_cut"):
        optional = ["combined_significance", "tp", "fp"]
        sections.append(section(table, ["threshold", "figure_of_merit"], optional))
    if table := tables.get("comparison"):
        sections.append(section(table, ["auc_difference", "p_value"], ["better", "worse"]))
    if table := tables.get("overtraining"):
        sections.append(section(table, ["auc_gap", "signal_p_value", "background_p_value"], ["train_auc"]))
    if table := tables.get("groups"):
        rows = [row for row in table.rows if row["signal_efficiency"] == 0.5]
        table = replace(table, title=f"{table.title}: median and central 68%", rows=rows)
        sections.append(section(table, ["group", "members", "auc", "signal_efficiency", INVERSE], []))
    if table := tables.get("classification"):
        table = replace(table, columns=table.columns + tables["confusion_matrix"].columns)
        # Nobody asked for it, so it yields to what was asked for.
        asked = any(name in tables for name in ("best_cut", "comparison", "overtraining", "groups"))
        sections.append(replace(_classification(analysis, table, rank), priority=2, spare=asked))
    totals = totals_note(analysis)
    if len(totals) > 2 * WIDTH:
        totals = "Purity, AP and significances are for the S and B in tables/summary.csv."
    legend = "ε_s = TP/(TP + FN), ε_b = FP/(FP + TN), purity ρ = TP/(TP + FP), AP: average precision."
    return totals, sections, legend


def _classification(analysis: Analysis, table: Table, rank: Callable[[Row], tuple[int, ...]]) -> Section:
    """Show one cut of each discriminant: the best cut, or else the working point with the highest MCC."""
    chosen: dict[tuple[Cell, Cell], Row] = {(row["signal"], row["discriminant"]): row for row in table.rows}
    for row in sorted(table.rows, key=lambda row: ("figure_of_merit" in row, _value(row["mcc"]))):
        chosen[row["signal"], row["discriminant"]] = row
    best = analysis.config.optimize is not None
    title = f"At the {BEST_CUT if best else 'working point with the highest MCC'}"
    if imbalanced := analysis.imbalance >= common.IMBALANCED:
        title += f" (classes of {analysis.imbalance:,.0f} to 1, so accuracy says little)"
    first = ["signal", "discriminant", *["working_point"] * (not best)]
    accuracies = [*["accuracy"] * (not imbalanced), "balanced_accuracy"]
    last = ["background_efficiency", "false_negative_rate", "kappa", "reading", "f1"]
    table = replace(table, title=title, rows=list(chosen.values())).only([*first, *accuracies, "mcc", *last])
    return Section(table, ["mcc", *accuracies, "kappa", "f1"], rank, ["accuracy", *last])


def _multiclass(analysis: Analysis, tables: dict[str, Table]) -> tuple[str, list[Section], str]:
    matrix = tables["confusion_matrix_by_true"]
    percent: list[Row] = [
        {key: f"{100 * c:5.1f}" if isinstance(c, float) else c for key, c in row.items()} for row in matrix.rows
    ]
    sections = [
        Section(tables["summary"]),
        Section(tables["classes"], ["auc", "average_precision", "f1", "reading", "yield"], priority=1),
        Section(
            replace(matrix, title="Confusion matrix: % of the true class", rows=percent),
            whole=True,
            priority=2,
            spare=True,
        ),
        Section(tables["averages"], priority=3, spare=True),
    ]
    legend = "ε_s = TP/(TP + FN), purity ρ = TP/(TP + FP), AP: average precision."
    return f"Yields are {common.yield_kind(analysis)}. {common.imbalance_note(analysis)}", sections, legend


def _regression(analysis: Analysis, tables: dict[str, Table]) -> tuple[str, list[Section], str]:
    summary, resolution = tables["summary"], tables["resolution"]
    ranks = {row["prediction"]: (-_value(row["r2"]),) for row in summary.rows}

    def rank(row: Row) -> tuple[float]:
        return ranks[row["prediction"]]

    sections = [
        Section(summary.only(["prediction", "rmse", "mae", "rae", "reading"]), (), rank),
        Section(replace(summary, title="Bias and R²").only(["prediction", "bias", "r2", "mse"]), ["mse"], rank),
        Section(resolution, ["response_median", "response_resolution"], rank),
    ]
    legend = " ".join([Column.of("rae").meaning, "Bias: the mean of ŷ − y.", *resolution.notes])
    return "", sections, legend
