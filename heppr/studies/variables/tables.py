"""The ranking of the variables, and their strongest correlations."""

from heppr.analysis.analysis import Analysis
from heppr.report.columns import named
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.variables.results import correlations_of, variables_of

_MOST_PAIRS = 20
_SEPARATION = "Separation: ½Σ(s − b)²/(s + b) of the normalised distributions, as in TMVA."


def tables(analysis: Analysis) -> list[Table]:
    """Return the ranking, also for each of several signals, and the pairs."""
    labels = {item.name: named(item) for item in analysis.config.variables}
    processes = {process.name: named(process) for process in analysis.processes}
    ranked = variables_of(analysis)
    rows: list[Row] = [
        {
            "rank": rank,
            "variable": labels[name],
            "separation": ranking.separation,
            "auc": ranking.auc,
            **({"signal": processes[ranking.signal]} if ranking.signal else {}),
        }
        for rank, (name, ranking) in enumerate(ranked.items(), 1)
    ]
    apart: list[Row] = [
        {"variable": labels[name], "signal": processes[signal], "separation": power.separation, "auc": power.auc}
        for name, ranking in ranked.items()
        for signal, power in ranking.by_signal.items()
    ]
    variable, side = Column("variable", "Variable", repeats=True), "class" if analysis.config.classes else "signal"
    power = [Column("separation", "Separation", meaning=_SEPARATION, digits=3), Column.of("auc")]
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


def _pairs(analysis: Analysis) -> Table:
    columns = [Column("first", "Correlation of"), Column("second", "with")]
    rows: dict[tuple[int, int], Row] = {}
    strength: dict[tuple[int, int], float] = {}
    for role, correlations in correlations_of(analysis).items():
        columns.append(Column(key := f"correlation[{role}]", Named(role, correlations.label), digits=3))
        for pair, value in correlations.pairs().items():
            first, second = (Named(correlations.names[at], correlations.labels[at]) for at in pair)
            rows.setdefault(pair, {"first": first, "second": second})[key] = value
            strength[pair] = max(strength.get(pair, 0), round(abs(value), 12))
    strongest = sorted(rows, key=lambda pair: -strength[pair])[:_MOST_PAIRS]
    note = "Weighted Pearson coefficients."
    if len(rows) > _MOST_PAIRS:
        note += f" results.json has all {len(rows)} pairs."
    return Table("correlations", "Strongest correlations", columns, [rows[pair] for pair in strongest], [note])
