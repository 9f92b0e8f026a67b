"""The tables of what each variation shifts: ranked and in percent for people, and as they are configured in CSV."""

from dataclasses import dataclass, replace

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.metrics.significance import GUARD
from heppr.report.columns import POINT, identity, named, shown
from heppr.report.rounding import Rounded, round_number
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.variations.results import ranked, variations_of

ELSEWHERE = ("variations",)
"""The tables that the terminal only points to."""

_POSITION = "position"


def in_percent(share: float) -> Rounded:
    """Round a relative shift, with its sign. What the rounding of sums leaves is none."""
    percent = round(100 * share, 8)
    rounded = round_number(percent, 2 if abs(percent) < 10 else 3)
    return replace(rounded, value="+" + rounded.value) if 0 < percent < np.inf else rounded


@dataclass(frozen=True)
class _Relative(Column):
    """A shift, which people see in percent of the nominal value. `varied` is the key of the varied one."""

    varied: str = ""

    def show(self, row: Row) -> Rounded:
        shift, value = row.get(self.key), row.get(self.varied)
        if not (isinstance(shift, float) and isinstance(value, float)):
            return round_number(np.nan)
        return in_percent(shift / abs(value - shift) if value != shift else np.nan)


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
                points.append(starts[at] | {"working_point": name} | dict(zip(keys, row, strict=True)))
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
        Table("variations", "Systematic variations", first + auc, areas, [note]),
        Table("variations_points", "Systematic variations at the working points", columns, points, notes),
    ]


def as_configured(table: Table) -> Table:
    """Return one of these tables with each unit's rows in the order of the configuration, on which scripts rely."""
    units: dict[tuple[object, ...], int] = {}

    def place(row: Row) -> tuple[int, object]:
        unit = tuple(map(row.get, ("region", "signal", "against", "discriminant")))
        return units.setdefault(unit, len(units)), row[_POSITION]

    return replace(table, rows=sorted(table.rows, key=place))
