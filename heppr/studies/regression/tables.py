"""The tables of a regression."""

from collections.abc import Iterator
from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.metrics.names import read_rae
from heppr.report.screen import Section, value_of
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.regression.results import Spread, regressions_of

_PREDICTION = Column("prediction", "Prediction", repeats=True)
_RESOLUTION = "Resolution: the interquartile range over 1.349, and for the response also over its median."
_SPREADS = [
    Column("residual_median", "Median", "ŷ − y", "ŷ − y: the residual, prediction minus target."),
    Column("residual_resolution", "Resolution", "ŷ − y"),
    Column("response_median", "Median", "ŷ/y", "ŷ/y: the response."),
    Column("response_resolution", "Resolution", "ŷ/y"),
]


def tables(analysis: Analysis) -> list[Table]:
    """Return the errors of each prediction, and its resolution overall and against the target."""
    rows: list[Row] = []
    binned: list[Row] = []
    outside, edges = 0.0, []
    for name, regression in regressions_of(analysis).items():
        cells: Row = {"prediction": Named(name, regression.prediction.label)}
        row = cells | regression.estimates | {"reading": read_rae(regression.estimates["rae"].value)}
        edges = regression.residual.versus_target.edges.tolist()
        bins = [cells | {"from": edges[at], "to": edges[at + 1]} for at in range(len(edges) - 1)]
        for kind, spread in _spreads(regression.residual, regression.response):
            row |= {f"{kind}_median": spread.median, f"{kind}_resolution": spread.resolution}
            for at, each in enumerate(bins):
                each |= {
                    f"{kind}_median": spread.versus_target.median[at],
                    f"{kind}_resolution": spread.versus_target.resolution[at],
                }
        rows.append(row)
        binned += bins
        outside = max(outside, regression.residual.versus_target.outside, key=abs)
    errors = [
        *map(Column.of, ("rmse", "mae", "rae")),
        Column("reading", "Reading", "of RAE"),
        *map(Column.of, ("r2", "bias", "mse")),
    ]
    # Edges far from zero need more digits to differ.
    digits = next((count for count in range(4, 17) if len({f"{e:.{count}g}" for e in edges}) == len(edges)), 17)
    target = [Column("from", "Target", "from", digits=digits), Column("to", "Target", "to", digits=digits)]
    return [
        Table("summary", "Summary", [_PREDICTION, *errors], rows),
        Table("resolution", "Median and resolution", [_PREDICTION, *_SPREADS], rows, [_RESOLUTION]),
        Table(
            "resolution_versus_target",
            "Median and resolution in bins of the target",
            [_PREDICTION, *target, *_SPREADS],
            binned,
            [_RESOLUTION, f"{100 * outside:.3g}% of the weight has a target beyond these bins." * bool(outside)],
        ),
    ]


def _spreads(residual: Spread, response: Spread | None) -> Iterator[tuple[str, Spread]]:
    yield "residual", residual
    if response:
        yield "response", response


def introduction(analysis: Analysis, tables: dict[str, Table]) -> tuple[str, str]:
    """Return the lines above and below the terminal's tables."""
    return "", " ".join([Column.of("rae").meaning, "Bias: the mean of ŷ − y.", _RESOLUTION])


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    if "summary" not in tables:
        return []
    summary, resolution = tables["summary"], tables["resolution"]
    ranks = {row["prediction"]: (-value_of(row["r2"]),) for row in summary.rows}

    def rank(row: Row) -> tuple[float]:
        return ranks[row["prediction"]]

    return [
        Section(summary.only(["prediction", "rmse", "mae", "rae", "reading"]), (), rank),
        Section(replace(summary, title="Bias and R²").only(["prediction", "bias", "r2", "mse"]), ["mse"], rank),
        Section(resolution, ["response_median", "response_resolution"], rank),
    ]
