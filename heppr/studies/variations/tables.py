"""The tables of what each variation shifts."""

from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.report.columns import POINT, identity, named, shown, yield_kind
from heppr.report.table import Column, Row, Table
from heppr.studies.variations.results import variations_of

ELSEWHERE = ("variations",)
"""The tables that the terminal only points to."""


def tables(analysis: Analysis) -> list[Table]:
    """Return the shifts of the AUC, and of efficiencies and yields at the nominal cuts."""
    areas: list[Row] = []
    points: list[Row] = []
    for cells, unit in shown(analysis):
        if (found := variations_of(unit)) is None:
            continue
        keys = [f"{name}{part}" for name in ("signal_efficiency", "background_efficiency") for part in ("", "_shift")]
        keys += [f"yield{part}[{name}]" for name in found.processes for part in ("", "_shift")]
        values = found.at_points.reshape(len(found.variants), len(found.points), len(keys)).tolist()
        for variant, (auc, shift), rows in zip(found.variants, found.auc.tolist(), values, strict=True):
            start = cells | {"variation": variant.name, "direction": variant.direction}
            areas.append(start | {"auc": auc, "auc_shift": shift})
            for (name, _), row in zip(found.points, rows, strict=True):
                points.append(start | {"working_point": name} | dict(zip(keys, row, strict=True)))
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
