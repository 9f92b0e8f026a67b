"""The tables of what each variation shifts: ranked and in percent for people, and as they are configured in CSV."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.columns import Floats
from heppr.metrics.intervals import Estimate
from heppr.metrics.significance import GUARD
from heppr.report.columns import POINT, identity, named, shown
from heppr.report.rounding import Rounded, round_estimate, round_number
from heppr.report.table import Column, Named, Row, Shown, Table, csv_only
from heppr.results.variations import NOISE, SMOOTHED, ranked, relative_to_nominal, variations_of

_PARTS = ("", "_shift", "_shift_error", "_shift_smoothed")
"""What follows a quantity's name in the keys of a shift's four numbers."""
_POSITION = "position"
_UNIT = ("region", "signal", "against", "discriminant")
_STYLES = np.array([".2g", ".3g", ""], object)


def in_percent(share: float, error: float = 0.0) -> Rounded:
    """Round a relative shift, with its sign, and with its error if it has one."""
    return _in_percent(np.array([share]), np.array([error]))[0]


def _in_percent(shares: Floats, errors: Floats) -> list[Rounded]:
    # What the rounding of sums leaves is no shift. The many shifts of a table have few distinct digits.
    percent, error = np.round(100 * shares, 8), np.round(100 * np.nan_to_num(errors), 8)
    # An error under a hundredth of the shift begins after the digits that are shown.
    has_error = (error > np.abs(percent) / 100) & np.isfinite(percent)
    styles = _STYLES[np.digitize(abs(percent), [10, 999])]
    cells = zip(percent.tolist(), styles.tolist(), np.where(has_error, error, 0).tolist(), strict=True)
    return [_with_error(shift, error) if error else _with_sign(format(shift, style)) for shift, style, error in cells]


def _with_error(shift: float, error: float) -> Rounded:
    rounded, decimals = _rounded_error(format(error, ".2g"))
    digits = round(shift / 10.0**rounded.exponent, decimals)
    return _signed(digits, decimals, rounded) if digits else rounded


@lru_cache(maxsize=1 << 12)
def _rounded_error(digits: str) -> tuple[Rounded, int]:
    """Return 0 with that error, and the decimals that it leaves a shift."""
    rounded = round_estimate(Estimate(0.0, -float(digits), float(digits)))
    return rounded, len(rounded.value.partition(".")[2])


@lru_cache(maxsize=1 << 14)
def _signed(digits: float, decimals: int, zero: Rounded) -> Rounded:
    return Rounded(f"{digits:+.{decimals}f}", zero.errors, zero.exponent)


@lru_cache(maxsize=1 << 14)
def _with_sign(digits: str) -> Rounded:
    rounded = round_number(percent := float(digits), 3)
    return replace(rounded, value="+" + rounded.value) if 0 < percent < np.inf else rounded


@dataclass(frozen=True)
class _Relative(Column):
    """A smoothed shift, which people see with its error in percent of the nominal value. `parts` are the four keys."""

    parts: tuple[str, ...] = ()

    def show(self, table: Table) -> list[Shown]:
        value, shift, error, smoothed = (np.array(table.cells(key), float) for key in self.parts)
        with np.errstate(all="ignore"):
            return [*_in_percent(smoothed / abs(value - shift), error / abs(value - shift))]


def _keys(quantity: str, process: str = "") -> tuple[str, ...]:
    return tuple(quantity + part + (f"[{process}]" if process else "") for part in _PARTS)


def _columns(keys: tuple[str, ...], heading: str, detail: str | Named = "") -> list[Column]:
    """Return the columns of a shift's four numbers. Only CSV has the first three."""
    return [*csv_only(*keys[:-1]), _Relative(keys[-1], heading, detail, parts=keys)]


def tables(analysis: Analysis) -> list[Table]:
    """Return the shifts of the AUC, and of efficiencies and yields at the nominal cuts."""
    areas: list[Row] = []
    points: list[Row] = []
    names = {variation.name: named(variation) for variation in analysis.config.variations}
    for cells, unit in shown(analysis):
        if (found := variations_of(unit)) is None:
            continue
        keys = [key for name in found.efficiencies for key in _keys(name)]
        keys += [key for name in found.processes for key in _keys("yield", name)]
        values = found.at_points.reshape(len(found.variants), len(found.points), len(keys)).tolist()
        starts: list[Row] = [
            cells | {"variation": names[variant.name], "direction": variant.direction, "effect": effect, _POSITION: at}
            for at, (variant, effect) in enumerate(zip(found.variants, found.effects, strict=True))
        ]
        if unit.background:
            for at in ranked(found.variants, found.auc[:, SMOOTHED]):
                areas.append(starts[at] | dict(zip(_keys("auc"), found.auc[at].tolist(), strict=True)))
        shares = np.where(found.is_supported, relative_to_nominal(found.at_points, SMOOTHED), 0)
        for at in ranked(found.variants, shares):
            for (name, _), row in zip(found.points, values[at], strict=True):
                points.append(dict(zip(keys, row, strict=True), working_point=name, **starts[at]))
    first = [
        *identity(analysis),
        Column("variation", "Variation", repeats=True),
        Column("direction", "Direction", repeats=True),
    ]
    meaning = "Effect: the test of the whole variation against noise. A single Δ of a real one can be within its error."
    effect = Column("effect", "Effect", "", meaning, quoted=False)
    columns = [*first, POINT]
    for key, symbol in (("signal_efficiency", "ε_s"), ("background_efficiency", "ε_b")):
        columns += _columns(_keys(key), f"Δ{symbol} [%]")
    for process in analysis.processes:
        columns += _columns(_keys("yield", process.name), "Δ yield [%]", named(process))
    auc = [Column.of("auc", digits=5, printed=False), *_columns(_keys("auc"), "ΔAUC [%]")[1:], effect]
    notes = [
        "Δ is the change in percent of the nominal value, without any part that cannot be told from the simulation's "
        "noise. Its error is that of the change as it was filled. The largest variations come first."
    ]
    if any(row["effect"] == NOISE for row in areas + points):
        notes.append("A variation that cannot be told from noise counts as 0. It may have an effect of a few errors.")
    rank = f"The thresholds are the nominal ones. Shifts of under {GUARD} effective entries do not set the rank."
    return [
        Table("variations", "Systematic variations", first + auc, areas, notes, csv_order=_as_configured),
        Table(
            "variations_points",
            "Systematic variations at the working points",
            [*columns, effect],
            points,
            [*notes, rank],
            csv_order=_as_configured,
        ),
    ]


def _as_configured(rows: Sequence[Row]) -> list[int]:
    """Put each unit's rows in the order of the configuration, on which scripts rely."""
    units: dict[tuple[object, ...], int] = {}
    places = [(units.setdefault(tuple(map(row.get, _UNIT)), len(units)), row[_POSITION]) for row in rows]
    return sorted(range(len(rows)), key=places.__getitem__)
