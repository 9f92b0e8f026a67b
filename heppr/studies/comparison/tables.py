"""The tables of each score against the reference."""

from heppr.analysis.analysis import Analysis
from heppr.metrics.significance import GUARD
from heppr.report.checks import P_VALUE
from heppr.report.columns import POINT, identity, shown
from heppr.report.screen import Section, ranked_if_any
from heppr.report.table import Column, Row, Table
from heppr.report.words import reference_text
from heppr.results.comparison import comparison_of, point_ratios

_UNTESTED = "too few entries"
_DISCRETE = "discrete: compared at its cuts"


def ranges_text(ranges: list[tuple[float, float]]) -> str:
    """Write ranges of the signal efficiency."""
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
        remarks = {"the curves cross": comparison.curves_cross, _DISCRETE: comparison.is_discrete}
        rows.append(
            cells
            | {
                "auc_difference": comparison.auc_difference,
                "p_value": comparison.p_value,
                "better": ranges_text(comparison.better) if comparison.is_tested else _UNTESTED,
                "worse": ranges_text(comparison.worse) if comparison.is_tested else _UNTESTED,
                "remark": ", ".join(remark for remark, holds in remarks.items() if holds),
            }
        )
        ratios += [
            cells | {"working_point": named.name, "signal_efficiency": named.signal_efficiency, "ratio": band[at]}
            for at, named in enumerate(unit.points)
        ]
        ratios += [
            cells
            | {
                "working_point": "discrete cut",
                "signal_efficiency": cut.signal_efficiency,
                "ratio": cut.inverse_background_efficiency_ratio,
            }
            for cut in comparison.at_cuts
        ]
    start = [*identity(analysis), Column("reference", printed=False)]
    tests = "Better: a significantly higher 1/ε_b, tested in steps of 0.05. All comparisons share 5% false alarms."
    columns = [
        Column("auc_difference", "ΔAUC", meaning="ΔAUC: its AUC minus the reference's, on the same entries."),
        P_VALUE,
        Column("better", "Better at ε_s", meaning=tests),
        Column("worse", "Reference better at ε_s"),
        Column("remark", "Remark", quoted=False),
    ]
    meaning = (
        f"Ratio: its 1/ε_b over the reference's at the same ε_s, where both have a cut that {GUARD} effective "
        "background entries pass."
    )
    ratio = [POINT, Column.of("signal_efficiency"), Column("ratio", "Ratio of 1/ε_b", meaning=meaning)]
    return [
        Table("comparison", f"Comparison with {reference_text(analysis)}", start + columns, rows),
        Table(
            "comparison_points",
            f"Comparison with {reference_text(analysis)} at the working points",
            start + ratio,
            ratios,
        ),
    ]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    if analysis.config.classes:
        # Classifiers are compared as wholes there, and their classes and pairs are too many.
        return []
    return ranked_if_any(tables, "comparison", ["auc_difference", "p_value"], ["better", "worse"])
