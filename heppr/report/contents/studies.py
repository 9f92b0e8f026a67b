"""A table for each question of a referee."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.groups import group_bands
from heppr.analysis.versus import Versus
from heppr.metrics.significance import GUARD
from heppr.report.contents.binary import INVERSE
from heppr.report.contents.common import CUT, POINT, hypotheses, identity, named, yield_kind
from heppr.report.table import Column, Cut, Named, Row, Table

_GROUP_EFFICIENCIES = np.array([0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
_UNTESTED = "too few entries"
_VARIABLE = Column("variable", "Variable", repeats=True)


def tables(analysis: Analysis) -> list[Table]:
    """Return the tables of all questions. Those that the configuration does not ask have no rows."""
    return [
        *_comparison(analysis),
        _overtraining(analysis),
        _versus(analysis),
        _outside(analysis),
        _sculpting(analysis),
        *_variations(analysis),
        _groups(analysis),
    ]


def _ranges(ranges: list[tuple[float, float]]) -> str:
    return ", ".join(f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in ranges) or "nowhere"


def _comparison(analysis: Analysis) -> list[Table]:
    rows: list[Row] = []
    ratios: list[Row] = []
    reference = analysis.config.reference or ""
    for cells, judged in hypotheses(analysis):
        if not (comparison := judged.comparison) or (band := judged.point_ratios) is None:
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
            for at, each in enumerate(judged.points)
        ]
    start = [*identity(analysis), Column("reference", printed=False)]
    tests = "Better: a significantly higher 1/ε_b, tested in steps of 0.05 with 5% false alarms for all steps together."
    columns = [
        Column("auc_difference", "ΔAUC", meaning="ΔAUC: its AUC minus the reference's, on the same entries."),
        Column("p_value", "p-value", digits=2),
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


def _overtraining(analysis: Analysis) -> Table:
    rows = []
    for row, judged in hypotheses(analysis):
        if found := judged.overtraining:
            row |= {"train_auc": found.train.estimate("auc"), "test_auc": judged.scan.estimate("auc")}
            row |= {"train_separation": found.separation.value, "test_separation": judged.separation.value}
            for role, test in (("signal", found.signal), ("background", found.background)):
                row |= {f"{role}_ks_distance": test.ks_distance, f"{role}_p_value": test.p_value}
            rows.append(row | {"auc_gap": found.auc_gap})
    meaning = (
        "KS: the weighted Kolmogorov-Smirnov test of training against test set. A small p-value says that they differ."
    )
    separation = "Separation: ½Σ(s − b)²/(s + b) of the normalised distributions, as in TMVA."
    columns = [
        *identity(analysis),
        Column.of("auc", "training", key="train_auc"),
        Column.of("auc", "test", key="test_auc"),
        Column("auc_gap", "AUC gap", "training − test"),
        Column("signal_ks_distance", printed=False),
        Column("signal_p_value", "KS p-value", "signal", meaning, digits=2),
        Column("background_ks_distance", printed=False),
        Column("background_p_value", "KS p-value", "background", digits=2),
        Column("train_separation", printed=False),
        Column("test_separation", "Separation", "test", separation, digits=3),
    ]
    return Table("overtraining", "Overtraining", columns, rows)


def _variables(analysis: Analysis) -> Iterator[tuple[Row, Versus]]:
    for cells, judged in hypotheses(analysis):
        for name, versus in judged.versus.items():
            yield cells | {"variable": Named(name, versus.variable.label)}, versus


def _against_each(analysis: Analysis) -> Iterator[tuple[Row, Versus]]:
    for cells, judged in hypotheses(analysis):
        for name, versus in judged.versus.items():
            start = cells | {"variable": Named(name, versus.variable.label)}
            yield start | ({"background": "all backgrounds"} if judged.by_background else {}), versus
            for each in judged.by_background.values():
                yield start | {"background": named(each.background[0])}, each.versus[name]


def _versus(analysis: Analysis) -> Table:
    rows = []
    for cells, versus in _against_each(analysis):
        signal_is, edges = versus.performance.signal_is, versus.edges.tolist()
        for point in versus.points:
            for position in range(len(edges) - 1):
                row = cells | {"working_point": point.name, "from": edges[position], "to": edges[position + 1]}
                for prefix, profile in (("", point.fixed), ("flat_", point.flat)):
                    row[f"{prefix}threshold"] = Cut(profile.thresholds[position], signal_is)
                    for name in ("signal_efficiency", "background_efficiency", INVERSE):
                        row[prefix + name] = getattr(profile, name)[position]
                rows.append(row)
    columns = [
        *identity(analysis),
        _VARIABLE,
        Column("background", "Background", repeats=True),
        POINT,
        Column("from", "From", digits=12),
        Column("to", "To", digits=12),
        replace(CUT, printed=False),
        Column.of("signal_efficiency", "one cut"),
        Column.of("background_efficiency", printed=False),
        Column.of(INVERSE, "one cut"),
        Column("flat_threshold", "Cut", "flat ε_s"),
        Column("flat_signal_efficiency", printed=False),
        Column("flat_background_efficiency", printed=False),
        Column.of(INVERSE, "flat ε_s", key=f"flat_{INVERSE}"),
    ]
    note = "One cut: the working point's threshold. Flat: the cut that gives each bin the working point's ε_s."
    return Table("versus", "Working points in bins of a variable", columns, rows, [note])


def _outside(analysis: Analysis) -> Table:
    # The shares are the same for every discriminant.
    rows = {
        (cells["signal"], cells["variable"], role): cells | {"class": role} | shares
        for cells, versus in _variables(analysis)
        for role, shares in versus.outside.items()
    }
    places = [Column("below", "Below", digits=3), Column("above", "Above", digits=3), Column("nan", "NaN", digits=3)]
    columns = [identity(analysis)[0], _VARIABLE, Column("class", "Class"), *places]
    note = "Each is a share of the class's weight, which is in none of the variable's bins."
    return Table("versus_outside", "Entries outside the edges", columns, list(rows.values()), [note])


def _sculpting(analysis: Analysis) -> Table:
    rows: list[Row] = [
        {
            **cells,
            "working_point": point.name,
            "threshold": Cut(point.threshold, versus.performance.signal_is),
            "jensen_shannon": point.jensen_shannon.value,
            "floor": point.jensen_shannon.floor,
            "bins": point.jensen_shannon.bins,
        }
        for cells, versus in _variables(analysis)
        for point in versus.points
    ]
    meaning = "JSD: the Jensen-Shannon divergence in bits, between the spectra of passing and failing background."
    columns = [
        *identity(analysis),
        _VARIABLE,
        POINT,
        replace(CUT, printed=False),
        Column("jensen_shannon", "JSD", meaning=meaning, digits=3),
        Column("floor", "Noise floor", meaning="Noise floor: the JSD that equal spectra would give.", digits=2),
        Column("bins", "Bins"),
    ]
    return Table("sculpting", "Sculpting of the background", columns, rows)


def _variations(analysis: Analysis) -> list[Table]:
    areas, points = [], []
    for cells, judged in hypotheses(analysis):
        for name, pair in judged.variations.varied.items() if judged.variations else ():
            for direction, varied in pair.items():
                start = cells | {"variation": name, "direction": direction}
                areas.append(start | {"auc": varied.auc.value, "auc_shift": varied.auc.shift})
                for point in varied.points:
                    shifts = {("signal_efficiency", ""): point.signal_efficiency}
                    shifts |= {("background_efficiency", ""): point.background_efficiency}
                    shifts |= {("yield", f"[{each}]"): shift for each, shift in point.yields.items()}
                    row = start | {"working_point": point.name}
                    for (key, suffix), shift in shifts.items():
                        row |= {key + suffix: shift.value, f"{key}_shift{suffix}": shift.shift}
                    points.append(row)
    first = [
        *identity(analysis),
        Column("variation", "Variation", repeats=True),
        Column("direction", "Direction", repeats=True),
    ]
    columns = [*first, POINT]
    for key, symbol in (("signal_efficiency", "ε_s"), ("background_efficiency", "ε_b")):
        columns += [Column(key, printed=False), Column(f"{key}_shift", f"Δ{symbol}", digits=2)]
    for process in analysis.processes:
        shifted = Column(f"yield_shift[{process.name}]", "Δ yield", named(process), digits=3)
        columns += [Column(f"yield[{process.name}]", printed=False), shifted]
    note = "Δ is the varied value minus the nominal one."
    auc = [replace(Column.of("auc"), digits=5), Column("auc_shift", "ΔAUC", digits=2)]
    notes = [note, f"The thresholds are the nominal ones. Yields are {yield_kind(analysis)}."]
    return [
        Table("variations", "Systematic variations", first + auc, areas, [note]),
        Table("variations_points", "Systematic variations at the working points", columns, points, notes),
    ]


def _groups(analysis: Analysis) -> Table:
    rows: list[Row] = []
    for group in analysis.groups:
        inverse, improvement = group_bands(group.members, _GROUP_EFFICIENCIES)
        signal = named(group.members[0].signal[0])
        cells: Row = {"signal": signal, "group": group.name, "members": len(group.members), "auc": group.auc}
        rows += [
            cells | {"signal_efficiency": target, INVERSE: inverse[at], "significance_improvement": improvement[at]}
            for at, target in enumerate(_GROUP_EFFICIENCIES.tolist())
        ]
    columns = [
        identity(analysis)[0],
        Column("group", "Group", repeats=True),
        Column("members", "Members", repeats=True),
        replace(Column.of("auc"), repeats=True),
        *map(Column.of, ("signal_efficiency", INVERSE, "significance_improvement")),
    ]
    note = "Each is the median of the members, with the range that holds the central 68% of them."
    return Table("groups", "Groups of trainings", columns, rows, [note])
