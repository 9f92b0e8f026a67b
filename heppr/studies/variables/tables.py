"""The ranking of the variables, and their strongest correlations."""

from heppr.analysis.analysis import Analysis
from heppr.metrics.significance import GUARD
from heppr.report.columns import REMARK, named
from heppr.report.table import Column, Named, Remark, Row, Table, csv_only
from heppr.studies.variables.results import Power, correlations_of, variables_of

_MOST_PAIRS = 20
_SEPARATION = "Separation: ½Σ(s − b)²/(s + b) of the normalised distributions, as in TMVA."
_NOISY = Remark("low statistics", "†", "with so few entries, noise alone can give a large separation. It has no rank")
_FEW_PAIRS = Remark("low statistics", "†", f"it rests on fewer than {GUARD} effective entries")


def tables(analysis: Analysis) -> list[Table]:
    """Return the ranking, also for each of several signals, and the pairs."""
    labels = {item.name: named(item) for item in analysis.config.variables}
    processes = {process.name: named(process) for process in analysis.processes}
    ranked = variables_of(analysis)
    rows: list[Row] = [
        {
            "rank": None if ranking.low_statistics else rank,
            "variable": labels[name],
            **_cells(ranking),
            **({"signal": processes[ranking.signal]} if ranking.signal else {}),
        }
        for rank, (name, ranking) in enumerate(ranked.items(), 1)
    ]
    apart: list[Row] = [
        {"variable": labels[name], "signal": processes[signal], **_cells(power)}
        for name, ranking in ranked.items()
        for signal, power in ranking.by_signal.items()
    ]
    variable, side = Column("variable", "Variable", repeats=True), "class" if analysis.config.classes else "signal"
    power = [
        Column("separation", "Separation", meaning=_SEPARATION, digits=3, remark="remark"),
        Column.of("auc"),
        REMARK,
    ]
    notes = ["Each variable is judged alone. An AUC below 0.5 means that signal lies at low values."]
    best = Column("signal", "Class", "best separated")
    return [
        Table("variables", "Variables by separation", [Column("rank", "Rank"), variable, best, *power], rows, notes),
        Table(
            "variables_by_signal",
            f"Variables for each {side}",
            [variable, Column("signal", side.capitalize()), *power],
            apart,
            notes,
        ),
        _pairs(analysis),
    ]


def _cells(power: Power) -> Row:
    return {"separation": power.separation, "auc": power.auc, "remark": _NOISY if power.low_statistics else ""}


def _pairs(analysis: Analysis) -> Table:
    columns = [Column("first", "Correlation of"), Column("second", "with")]
    rows: dict[tuple[int, int], Row] = {}
    strength: dict[tuple[int, int], float] = {}
    for role, correlations in correlations_of(analysis).items():
        key, remark = f"correlation[{role}]", f"remark[{role}]"
        columns.append(Column(key, Named(role, correlations.label), digits=3, remark=remark))
        for pair, value in correlations.pairs().items():
            first, second = (Named(correlations.names[at], correlations.labels[at]) for at in pair)
            rows.setdefault(pair, {"first": first, "second": second})[key] = value
            rows[pair][remark] = _FEW_PAIRS if correlations.low_statistics else ""
            size = 0 if correlations.low_statistics else round(abs(value), 12)
            strength[pair] = max(strength.get(pair, 0), size)
    columns += csv_only(*(column.remark for column in columns if column.remark))
    strongest = sorted(rows, key=lambda pair: -strength[pair])[:_MOST_PAIRS]
    note = "Weighted Pearson coefficients."
    if len(rows) > _MOST_PAIRS:
        note += f" results.json has all {len(rows)} pairs."
    return Table("correlations", "Strongest correlations", columns, [rows[pair] for pair in strongest], [note])
