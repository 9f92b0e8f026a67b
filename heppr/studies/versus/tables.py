"""The tables of the working points in bins of a variable, and of sculpting."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from heppr.analysis.analysis import Analysis
from heppr.metrics.intervals import Band
from heppr.metrics.names import METRICS
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.columns import CUT, INVERSE, POINT, identity, named, shown
from heppr.report.profiles import BIN, VARIABLE, bin_rows
from heppr.report.screen import Section, only_named
from heppr.report.table import LOW_STATISTICS, Cell, Column, Cut, Named, Row, Table, csv_only
from heppr.report.words import reference_text
from heppr.studies.versus.results import Versus, VersusPoint, versus_of
from heppr.studies.versus.slices import CutProfiles

_HOW = (
    "One cut: the working point's threshold. Flat: the cut that gives each bin the efficiency that defines the point."
)
_TURN_ON = (
    "50% and 95%: where ε_s first reaches these at the printed cut, on straight lines between the centres of the bins. "
    "There is no value if the first bin is already there, and at most a limit if no bin gets there."
)


def tables(analysis: Analysis) -> list[Table]:
    """Return the working points in each bin, their ratios, the shares outside the bins, and the divergences."""
    return [_versus(analysis), _ratios(analysis), _outside(analysis), _sculpting(analysis), *_turn_ons(analysis)]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    shown = [Section(tables["turn_on"], ["threshold"], priority=1)] if "turn_on" in tables else []
    return shown + only_named(tables, "versus", "sculpting", "turn_on_curves")


def _variables(analysis: Analysis, *, signal_only: bool = False) -> Iterator[tuple[Row, Versus, str]]:
    """Yield each score's results in each variable, between the cells that name them and the side that passes."""
    for cells, unit in shown(analysis):
        for name, versus in versus_of(unit, signal_only=signal_only).items():
            yield cells | {"variable": Named(name, versus.variable.label)}, versus, unit.signal_is


def _points(analysis: Analysis) -> Iterator[tuple[Row, VersusPoint, str]]:
    """Yield their working points in the same way: against all backgrounds, and then against each."""
    for cells, unit in shown(analysis):
        parts = [(cells | {"background": "all backgrounds"} if unit.by_background else cells, unit)]
        parts += [(cells | {"background": named(part.background[0])}, part) for part in unit.by_background.values()]
        for variable, (start, part) in product(versus_of(unit), parts):
            for point in versus_of(part)[variable].points:
                yield start | {"working_point": point.name}, point, unit.signal_is


def _in_bins(profiles: CutProfiles, signal_is: str, prefix: str = "") -> dict[str, Band | list[Cell]]:
    columns: dict[str, Band | list[Cell]] = {
        **profiles.by_metric,
        "threshold": [Cut(threshold, signal_is) for threshold in profiles.short_thresholds.tolist()],
        "remark": [LOW_STATISTICS if is_low else "" for is_low in profiles.low_statistics],
    }
    return {prefix + key: values for key, values in columns.items()}


def _versus(analysis: Analysis) -> Table:
    rows = []
    for cells, point, signal_is in _points(analysis):
        in_bins = _in_bins(point.fixed, signal_is) | _in_bins(point.flat, signal_is, "flat_")
        rows += bin_rows(cells | {"held": _held_text(point)}, point.fixed.signal_efficiency.bins, in_bins)
    holds_background = any(
        request.background_efficiency is not None for unit in analysis.shown for request in unit.requests
    )
    flat = "flat" if holds_background else "flat ε_s"
    columns = [
        *_place(analysis),
        replace(CUT, printed=False),
        Column.of("signal_efficiency", "one cut"),
        Column.of("background_efficiency", printed=False),
        Column.of(INVERSE, "one cut", remark="remark"),
        Column("held", "Held flat", printed=holds_background),
        Column("flat_threshold", "Cut", flat, quoted=False),
        Column.of("signal_efficiency", flat, key="flat_signal_efficiency", printed=holds_background),
        Column("flat_background_efficiency", printed=False),
        Column.of(INVERSE, flat, key=f"flat_{INVERSE}", remark="flat_remark"),
        *csv_only("remark", "flat_remark"),
    ]
    return Table("versus", "Working points in bins of a variable", columns, rows, [_HOW])


def _held_text(point: VersusPoint) -> str:
    """Name the efficiency that is the same in each bin."""
    return METRICS[point.held].symbol + (f" of {point.held_background}" if point.held_background else "")


def _ratios(analysis: Analysis) -> Table:
    rows, names = [], ("signal_efficiency", INVERSE)
    for cells, point, _ in _points(analysis):
        if point.comparison:
            fixed = {f"{name}_ratio": point.fixed.by_metric[name].ratio for name in names}
            flat = {f"flat_{name}_ratio": point.flat.by_metric[name].ratio for name in names if name != point.held}
            rows += bin_rows(cells, point.fixed.signal_efficiency.bins, fixed | flat)
    columns = _place(analysis)
    for prefix, how in (("", "one cut"), ("flat_", "flat")):
        columns += [Column(f"{prefix}{name}_ratio", f"Ratio of {METRICS[name].symbol}", how) for name in names]
    notes = [_HOW, "The intervals are paired. A ratio needs more than ten effective entries to pass both cuts."]
    return Table(
        "versus_comparison", f"Ratios to {reference_text(analysis)} in bins of a variable", columns, rows, notes
    )


def _place(analysis: Analysis) -> list[Column]:
    background = Column("background", "Background", repeats=True)
    return [*identity(analysis), VARIABLE, background, POINT, *BIN]


def _outside(analysis: Analysis) -> Table:
    # The shares are the same for every discriminant.
    rows = {
        (cells["signal"], cells.get("against"), cells["variable"], role): cells | {"class": role} | shares
        for cells, versus, _ in _variables(analysis)
        for role, shares in versus.outside.items()
    }
    places = [Column("below", "Below", digits=3), Column("above", "Above", digits=3), Column("nan", "NaN", digits=3)]
    columns = [
        *(column for column in identity(analysis) if column.key != "discriminant"),
        VARIABLE,
        Column("class", "Class"),
        *places,
    ]
    note = "Each is a share of the class's weight, which is in none of the variable's bins."
    return Table("versus_outside", "Entries outside the edges", columns, list(rows.values()), [note])


def _sculpting(analysis: Analysis) -> Table:
    rows: list[Row] = [
        {
            **cells,
            "working_point": point.name,
            "threshold": Cut(point.fixed.short_thresholds[0], signal_is),
            "jensen_shannon": point.jensen_shannon.value,
            "floor": point.jensen_shannon.floor,
            "p_value": point.jensen_shannon.p_value,
            "bins": point.jensen_shannon.bins,
        }
        for cells, versus, signal_is in _variables(analysis)
        for point in versus.points
    ]
    meaning = "JSD: the Jensen-Shannon divergence in bits, between the spectra of passing and failing background."
    columns = [
        *identity(analysis),
        VARIABLE,
        POINT,
        replace(CUT, printed=False),
        Column("jensen_shannon", "JSD", meaning=meaning, digits=3),
        Column("floor", "Noise floor", meaning="Noise floor: the JSD that equal spectra would give.", digits=2),
        Column("p_value", "p-value", meaning="p-value: of the two spectra being equal.", floor=P_VALUE_FLOOR),
        Column("bins", "Bins"),
    ]
    return Table("sculpting", "Sculpting of the background", columns, rows)


def _turn_ons(analysis: Analysis) -> list[Table]:
    """Return the 50% and 95% points in the ``signal_only`` variables, and the efficiency in each bin."""
    points: list[Row] = []
    bins: list[Row] = []
    for cells, versus, signal_is in _variables(analysis, signal_only=True):
        for point in versus.points:
            cut = Cut(point.fixed.short_thresholds[0], signal_is)
            start: Row = {**cells, "working_point": point.name, "threshold": cut}
            points.append(start | vars(point.turn_on))
            bins += bin_rows(start, point.fixed.signal_efficiency.bins, point.fixed.by_metric)
    first = [*identity(analysis), VARIABLE, POINT, CUT]
    levels = [Column("half", "50%"), Column("ninety_five", "95%")]
    return [
        Table("turn_on", "Turn-on points: where ε_s reaches 50% and 95%", first + levels, points, [_TURN_ON]),
        Table("turn_on_curves", "Turn-on curves", [*first, *BIN, Column.of("signal_efficiency")], bins),
    ]
