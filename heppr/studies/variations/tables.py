"""The tables of what each variation shifts: ranked and in percent for people, and as they are configured in CSV."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.columns import Floats
from heppr.metrics.significance import GUARD
from heppr.report.columns import POINT, identity, named, shown
from heppr.report.rounding import Rounded, round_number
from heppr.report.table import Column, Named, Row, Shown, Table
from heppr.studies.variations.results import ranked, variations_of

ELSEWHERE = ("variations",)
"""The tables that the terminal only points to."""

_POSITION = "position"
_UNIT = ("region", "signal", "against", "discriminant")
_STYLES = np.array([".2g", ".3g", ""], object)


def in_percent(share: float) -> Rounded:
    """Round a relative shift, with its sign."""
    return _in_percent(np.array([share]))[0]


def _in_percent(shares: Floats) -> list[Rounded]:
    # What the rounding of sums leaves is no shift. The many shifts of a table have few distinct digits.
    percent = np.round(100 * shares, 8)
    styles = _STYLES[np.digitize(abs(percent), [10, 999])]
    return list(map(_with_sign, map(format, percent.tolist(), styles.tolist())))


@lru_cache(maxsize=1 << 14)
def _with_sign(digits: str) -> Rounded:
    rounded = round_number(percent := float(digits), 3)
    return replace(rounded, value="+" + rounded.value) if 0 < percent < np.inf else rounded


@dataclass(frozen=True)
class _Relative(Column):
    """A shift, which people see in percent of the nominal value. `varied` is the key of the varied one."""

    varied: str = ""

    def show(self, table: Table) -> list[Shown]:
        shift, value = (np.array(table.cells(key), float) for key in (self.key, self.varied))
        with np.errstate(all="ignore"):
            return [*_in_percent(shift / abs(value - shift))]


def tables(analysis: Analysis) -> list[Table]:
    """Return the shifts of the AUC, and of efficiencies and yields at the nominal cuts."""
    areas: list[Row] = []
    points: list[Row] = []
    names = {each.name: Named(each.name, each.label) for each in analysis.config.variations}
    for cells, unit in shown(analysis):
        if (found := variations_of(unit)) is None:
            continue
        keys = [f"{name}{part}" for name in ("signal_efficiency", "background_efficiency") for part in ("", "_shift")]
        keys += [f"yield{part}[{name}]" for name in found.processes for part in ("", "_shift")]
        values = found.at_points.reshape(len(found.variants), len(found.points), len(keys)).tolist()
        starts: list[Row] = [
            cells | {"variation": names[each.name], "direction": each.direction, _POSITION: at}
            for at, each in enumerate(found.variants)
        ]
        for at in ranked(found.variants, found.auc[:, 1]):
            areas.append(starts[at] | dict(zip(("auc", "auc_shift"), found.auc[at].tolist(), strict=True)))
        for at in ranked(found.variants, found.relative * found.is_supported):
            for (name, _), row in zip(found.points, values[at], strict=True):
                points.append(dict(zip(keys, row, strict=True), working_point=name, **starts[at]))
    first = [
        *identity(analysis),
        Column("variation", "Variation", repeats=True),
        Column("direction", "Direction", repeats=True),
    ]
    columns = [*first, POINT]
    for key, symbol in (("signal_efficiency", "ε_s"), ("background_efficiency", "ε_b")):
        columns += [Column(key, printed=False), _Relative(f"{key}_shift", f"Δ{symbol} [%]", varied=key)]
    for process in analysis.processes:
        key = f"yield[{process.name}]"
        shifted = _Relative(f"yield_shift[{process.name}]", "Δ yield [%]", named(process), varied=key)
        columns += [Column(key, printed=False), shifted]
    note = "Δ is the varied value minus the nominal one, in percent of that. The largest variations come first."
    auc = [replace(Column.of("auc"), digits=5), _Relative("auc_shift", "ΔAUC [%]", varied="auc")]
    notes = [
        note,
        f"The thresholds are the nominal ones. Shifts of under {GUARD} effective entries do not set the rank.",
    ]
    return [
        Table("variations", "Systematic variations", first + auc, areas, [note], csv_order=_as_configured),
        Table(
            "variations_points",
            "Systematic variations at the working points",
            columns,
            points,
            notes,
            csv_order=_as_configured,
        ),
    ]


def _as_configured(rows: Sequence[Row]) -> list[int]:
    """Put each unit's rows in the order of the configuration, on which scripts rely."""
    units: dict[tuple[object, ...], int] = {}
    places = [(units.setdefault(tuple(map(row.get, _UNIT)), len(units)), row[_POSITION]) for row in rows]
    return sorted(range(len(rows)), key=places.__getitem__)
