"""The tables of several classes."""

from dataclasses import replace
from math import ceil, isnan

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.metrics.intervals import WordedEstimate
from heppr.metrics.names import METRICS, TOO_FEW, read_auc
from heppr.report import columns as common
from heppr.report.columns import CUT, POINT, REMARK, named
from heppr.report.profiles import BIN, VARIABLE, bin_rows
from heppr.report.rounding import MISSING
from heppr.report.screen import Section, only_named
from heppr.report.table import Cell, Column, Named, Row, Table, joined
from heppr.results.profiles import Profile
from heppr.studies.classes.groups import group_tables
from heppr.studies.classes.overview import CLASSIFIER, differences, overview
from heppr.studies.classes.results import AUC_TITLES, Multiclass, classifiers_of

_COLUMNS_IN_A_LINE = 6
_AT_A_POINT = ("signal_efficiency", "background_efficiency", "inverse_background_efficiency")


def tables(analysis: Analysis) -> list[Table]:
    """Return the tables of the predictions, and of the scores if there are any. Those of classifiers are joined."""
    found = {
        Named(name, multiclass.classifier.label): _tables(analysis, multiclass)
        for name, multiclass in classifiers_of(analysis).items()
    }
    if not analysis.config.classifiers:
        return [*next(iter(found.values())), *([overview(analysis)] if analysis.config.against else [])]
    own = [joined(CLASSIFIER, list(zip(found, alike, strict=True))) for alike in zip(*found.values(), strict=True)]
    return [overview(analysis), differences(analysis), *group_tables(analysis), *own]


def _tables(analysis: Analysis, multiclass: Multiclass) -> list[Table]:
    return [
        _summary(analysis, multiclass),
        _classes(analysis, multiclass),
        *_matrices(analysis, multiclass),
        _averages(analysis, multiclass),
        _pairs(multiclass),
        _versus(multiclass),
    ]


def _reading(multiclass: Multiclass, name: str) -> str:
    """Put kappa or a mean AUC into words. A class that is too small for the one is too small for the other."""
    value, kappa = multiclass.overall[name].value, multiclass.overall["kappa"]
    assert isinstance(kappa, WordedEstimate)
    if isnan(value) or name not in (*AUC_TITLES, "kappa"):
        return ""
    return kappa.reading if name == "kappa" or kappa.reading == TOO_FEW else read_auc(value)


def _summary(analysis: Analysis, multiclass: Multiclass) -> Table:
    imbalance = common.imbalance_note(analysis)
    rows: list[Row] = []
    names = [name for name in multiclass.overall if multiclass.classifier.has_scores or name not in AUC_TITLES]
    for name in sorted(names, key=lambda name: bool(imbalance) and name == "accuracy"):
        estimate = multiclass.overall[name]
        reading = _reading(multiclass, name)
        title = f"{METRICS[name].title} (MCC)" if name == "mcc" else AUC_TITLES.get(name) or METRICS[name].title
        rows.append({"metric": name, "title": title, "value": estimate, "reading": reading})
    columns = [
        Column("metric", printed=False),
        Column("title", "Metric"),
        Column("value", "Value"),
        Column("reading", "Reading", quoted=False),
    ]
    formulas = (
        "Accuracy: the share of the weight that is predicted rightly. Balanced accuracy: the mean ε_s of the classes. "
        f"Cohen's kappa: {METRICS['kappa'].formula}. MCC: the correlation of the true and the predicted class."
    )
    return Table("summary", "Summary", columns, rows, [imbalance, formulas])


def _classes(analysis: Analysis, multiclass: Multiclass) -> Table:
    rows = []
    for process in multiclass.processes:
        own = multiclass.per_class[process.name]
        found = own.metrics | {name: own.studies[name] for name in ("auc", "average_precision") if name in own.studies}
        row: Row = {
            "class": named(process),
            "yield": analysis.store.after_cuts(process.samples, analysis.region).expected.value,
        }
        rows.append(row | found | ({"reading": getattr(found["auc"], "reading", "")} if "auc" in found else {}))
    columns = [
        Column("class", "Class"),
        Column("yield", "Yield", quoted=False),
        Column.of("signal_efficiency", "recall"),
        Column.of("purity", "precision"),
        Column.of("f1", quoted=False),
        *map(Column.of, ("average_precision", "auc")),
        Column("reading", "Reading", quoted=False),
    ]
    note = f"Purity, F1 and AP depend on the yields, which are {common.yield_kind(analysis)}."
    return Table("classes", "Each class against the rest", columns, rows, [note])


def _matrices(analysis: Analysis, multiclass: Multiclass) -> list[Table]:
    predicted = [Column(f"predicted[{true_class.name}]", named(true_class)) for true_class in multiclass.processes]
    columns = [Column("class", "True class"), *predicted, Column("unassigned", "No prediction")]
    tables = []
    for suffix, content, matrix in (
        ("", common.yield_kind(analysis), multiclass.confusion_matrix),
        ("_by_true", "shares of the true class", multiclass.confusion_matrix_by_true),
        ("_by_predicted", "shares of the predicted class", multiclass.confusion_matrix_by_predicted),
    ):
        rows: list[Row] = [
            {"class": named(process)} | {column.key: value for column, value in zip(predicted, values, strict=True)}
            for process, values in zip(multiclass.processes, matrix.tolist(), strict=True)
        ]
        if not suffix and multiclass.unassigned.any():
            rows = [row | {"unassigned": value} for row, value in zip(rows, multiclass.unassigned, strict=True)]
        note = "Rows are the true classes, and columns the predicted ones."
        tables.append(Table(f"confusion_matrix{suffix}", f"Confusion matrix: {content}", columns, rows, [note]))
    return tables


def _averages(analysis: Analysis, multiclass: Multiclass) -> Table:
    rows: list[Row] = [{"average": kind, **found} for kind, found in multiclass.averages.items()]
    columns = [
        Column("average", "Average"),
        Column.of("recall", "recall"),
        Column.of("precision", "precision"),
        Column.of("f1"),
    ]
    over = ", ".join(analysis.config.metrics.average_over) or "all classes"
    note = "Macro: the mean over the classes. Weighted: that mean by their yields. Micro: from their summed cells."
    return Table("averages", f"Averages over {over}", columns, rows, [note])


def _pairs(multiclass: Multiclass) -> Table:
    rows = [
        {"signal": named(pair.signal[0]), "background": named(pair.background[0])}
        | common.point_cells(working_point.name, working_point, pair.signal_is)
        | {name: working_point.estimate(name) for name in _AT_A_POINT}
        for pair in multiclass.pair_units.values()
        for working_point in pair.points
    ]
    classes = [Column("signal", "Signal", repeats=True), Column("background", "Background", repeats=True)]
    columns = [
        *classes,
        POINT,
        CUT,
        *map(Column.of, _AT_A_POINT[:2]),
        Column.of(_AT_A_POINT[2], remark="remark"),
        REMARK,
    ]
    notes = ["The cut is on the signal's score over the sum of the two classes' scores."]
    return Table("working_points", "Working points of each pair of classes", columns, rows, notes)


def _versus(multiclass: Multiclass) -> Table:
    rows: list[Row] = []
    for found in multiclass.versus.values():
        profiles: dict[Named | str, Profile] = {"all classes": found.accuracy}
        profiles |= {named(process): found.signal_efficiency[process.name] for process in multiclass.processes}
        for name, profile in profiles.items():
            rows += bin_rows({"class": name}, profile.bins, {"efficiency": profile, "ratio": profile.ratio})
    meaning = "Efficiency: the share that is predicted rightly, which for all classes is the accuracy."
    columns = [
        VARIABLE,
        Column("class", "Class", repeats=True),
        *BIN,
        Column("efficiency", "Efficiency", meaning=meaning),
        Column("ratio", "Ratio", meaning="Ratio: over the reference's, with a paired interval."),
    ]
    return Table("versus_classes", "The prediction in bins of a variable", columns, rows)


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    matrix = tables["confusion_matrix_by_true"]
    percent: list[Row] = [{key: _percent(cell) for key, cell in row.items()} for row in matrix.rows]
    several = len(analysis.config.classifiers) > 1
    heading = f"Yields are {common.yield_kind(analysis)}. {common.imbalance_note(analysis)}"
    legend = "ε_s: the share of a class that is found. ρ: purity. AP: average precision."
    found = [
        Section(
            tables["summary"],
            priority=2 if several else 0,
            whole=several,
            spare=several,
            heading=heading,
            legend=legend,
        ),
        Section(tables["classes"], ["auc", "average_precision", "f1", "reading", "yield"], priority=1),
        Section(
            replace(matrix, title="Confusion matrix: % of the true class", rows=percent),
            whole=True,
            priority=2,
            spare=True,
        ),
        Section(tables["averages"], priority=3, spare=True),
        *only_named(tables, "versus_classes"),
    ]
    if "classifier_comparison" in tables:
        found.insert(0, Section(tables["classifier_comparison"]))
    if several or analysis.config.against:
        found[:0] = _in_parts(tables["classifiers"])
    if "groups" in tables:
        found.insert(0, Section(tables["groups"].only(["group", "members", "accuracy", "auc_ovo"])))
    return found


def _percent(cell: Cell) -> Cell:
    return cell if not isinstance(cell, float) else MISSING if isnan(cell) else f"{100 * cell:5.1f}"


def _in_parts(table: Table) -> list[Section]:
    """Divide the table of the classifiers, whose columns are too many for one line, and leave none of them out."""
    keys = [column.key for column in table.printed if column != CLASSIFIER]
    parts = np.array_split(np.array(keys), ceil(len(keys) / _COLUMNS_IN_A_LINE))
    titles = [table.title, *[f"{table.title}, continued"] * (len(parts) - 1)]
    return [
        Section(replace(table.only([CLASSIFIER.key, *part.tolist()]), title=title), spare=at > 2)
        for at, (part, title) in enumerate(zip(parts, titles, strict=True))
    ]
