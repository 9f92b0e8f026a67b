"""The tables of each score against the reference."""

from heppr.analysis.analysis import Analysis
from heppr.metrics.significance import GUARD
from heppr.report.columns import POINT, identity, shown
from heppr.report.screen import Section, ranked
from heppr.report.table import Column, Row, Table
from heppr.studies.comparison import comparison_of, point_ratios

_UNTESTED = "too few entries"


def _ranges(ranges: list[tuple[float, float]]) -> str:
    return ", ".join(f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in ranges) or "nowhere"


def tables(analysis: Analysis) -> list[Table]:
    """Return the differences in AUC, and the ratios at the working points."""
    rows: list[Row] = []
    ratios: list[Row] = []
    reference = analysis.config.reference or ""
    for cells, unit in shown(analysis):
        if not (comparison := comparison_of(unit)) or (band := point_ratios(unit)) is None:
            continue
        cells["reference"] = reference
        rows.append(
            cells
            | {
                "auc_difference": comparison.auc_difference,
                "p_value": comparison.p_value,
                "better": _ranges(comparison.better) if comparison.is_tested else _UNTESTED,
                "worse": _ranges(comparison.worse) if comparison.is_tested else _UNTESTED,
                "remark": "the curves cross" if comparison.curves_cross else "",
            }
        )
        ratios += [
            cells | {"working_point": each.name, "signal_efficiency": each.point.signal_efficiency, "ratio": band[at]}
            for at, each in enumerate(unit.points)
        ]
    start = [*identity(analysis), Column("reference", printed=False)]
    tests = "Better: a significantly higher 1/ε_b, tested in steps of 0.05 with 5% false alarms for all steps together."
    columns = [
        Column("auc_difference", "ΔAUC", meaning="ΔAUC: its AUC minus the reference's, on the same entries."),
        Column("p_value", "p-value", floor=1e-300),
        Column("better", "Better at ε_s", meaning=tests),
        Column("worse", "Reference better at ε_s"),
        Column("remark", "Remark"),
    ]
    meaning = f"Ratio: its 1/ε_b over the reference's at the same ε_s, where {GUARD} effective entries pass both."
    ratio = [POINT, Column.of("signal_efficiency"), Column("ratio", "Ratio of 1/ε_b", meaning=meaning)]
    return [
        Table("comparison", f"Comparison with {reference}", start + columns, rows),
        Table("comparison_points", f"Comparison with {reference} at the working points", start + ratio, ratios),
    ]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    table = tables.get("comparison")
    return [ranked(tables["summary"], table, ["auc_difference", "p_value"], ["better", "worse"])] if table else []
