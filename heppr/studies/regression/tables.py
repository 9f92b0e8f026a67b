"""The tables of a regression."""

from collections.abc import Mapping
from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.metrics.intervals import Band
from heppr.metrics.names import read_rae
from heppr.report.checks import difference_columns, gap_columns, kolmogorov_columns, training_cells
from heppr.report.columns import named
from heppr.report.profiles import VARIABLE, bin_rows
from heppr.report.screen import Section, lowest_first, only_named, value_of
from heppr.report.table import Column, Row, Table
from heppr.report.words import reference_text
from heppr.studies.regression.profiles import SpreadProfile
from heppr.studies.regression.results import Regression, regressions_of

_PREDICTION = Column("prediction", "Prediction", repeats=True)
_RESOLUTION = "Resolution: the interquartile range over 1.349, and for the response also over its median."
_SPREADS = [
    Column("residual_median", "Median", "ŷ − y", "ŷ − y: the residual, prediction minus target."),
    Column("residual_resolution", "Resolution", "ŷ − y"),
    Column("response_median", "Median", "ŷ/y", "ŷ/y: the response."),
    Column("response_resolution", "Resolution", "ŷ/y"),
]
_RATIO = "Ratio: the resolution over the reference's, on the same entries."
_BINNED = [
    Column("centre", "Mean", meaning="Mean: of the entries in the bin, where figures draw it."),
    *_SPREADS,
    Column("residual_ratio", "Ratio", "ŷ − y", _RATIO),
    Column("response_ratio", "Ratio", "ŷ/y", _RATIO),
]
_DIFFERENCES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "residual_resolution": "Resolution of ŷ − y",
    "response_resolution": "Resolution of ŷ/y",
}


def tables(analysis: Analysis) -> list[Table]:
    """Return the errors and resolution of each prediction: overall, in bins, by sample and against others."""
    if not (found := list(regressions_of(analysis).values())):
        return []
    rows = [_row(regression) for regression in found]
    apart = [_row(one) for regression in found for one in regression.by_sample.values()]
    errors = [
        *map(Column.of, ("rmse", "mae", "rae")),
        Column("reading", "Reading", "of RAE", quoted=False),
        *map(Column.of, ("r2", "bias")),
        Column.of("mse", quoted=False),
    ]
    by_sample = [_PREDICTION, Column("sample", "Sample")]
    return [
        Table("summary", "Summary", [_PREDICTION, *errors], rows, best_first=lowest_first("rmse")),
        Table("resolution", "Median and resolution", [_PREDICTION, *_SPREADS], rows, [_RESOLUTION]),
        Table("summary_by_sample", "Errors of each sample", by_sample + errors[:3] + errors[4:6], apart),
        Table(
            "resolution_by_sample", "Median and resolution of each sample", by_sample + _SPREADS, apart, [_RESOLUTION]
        ),
        _against_target(found),
        _against_variables(found),
        _comparison(found, reference_text(analysis)),
        *_training(found),
    ]


def _named(regression: Regression) -> Row:
    cells: Row = {"prediction": named(regression.prediction)}
    return cells | ({"sample": named(regression.sample)} if regression.sample else {})


def _row(regression: Regression) -> Row:
    row = _named(regression) | regression.estimates | {"reading": read_rae(regression.estimates["rae"].value)}
    for kind, spread in regression.spreads.items():
        row |= {f"{kind}_median": spread.median, f"{kind}_resolution": spread.resolution}
    return row


def _bins(cells: Row, profiles: Mapping[str, SpreadProfile]) -> list[Row]:
    columns: dict[str, Band | list[float] | None] = {"centre": profiles["residual"].centres.tolist()}
    for kind, profile in profiles.items():
        columns[f"{kind}_median"] = profile.median
        columns[f"{kind}_resolution"] = profile.resolution
        columns[f"{kind}_ratio"] = profile.resolution_ratio
    return bin_rows(cells, profiles["residual"].median.bins, columns)


def _bin_columns(heading: str, rows: list[Row]) -> list[Column]:
    # Edges far from zero need more digits to differ.
    enough = (n for n in range(4, 17) if all(f"{row['from']:.{n}g}" != f"{row['to']:.{n}g}" for row in rows))
    digits = next(enough, 17)
    ends = [Column(side, heading, side, digits=digits) for side in ("from", "to")]
    return [*ends, replace(_BINNED[0], digits=digits), *_BINNED[1:]]


def _against_target(found: list[Regression]) -> Table:
    rows = [row for regression in found for row in _bins(_named(regression), regression.profiles(None))]
    notes = [_RESOLUTION]
    if outside := found[0].residual.versus_target.outside:
        notes.append(f"{100 * outside:.3g}% of the weight has a target beyond these bins.")
    title = "Median and resolution in bins of the target"
    return Table("resolution_versus_target", title, [_PREDICTION, *_bin_columns("Target", rows)], rows, notes)


def _against_variables(found: list[Regression]) -> Table:
    rows: list[Row] = []
    notes = [_RESOLUTION]
    for variable in found[0].config.versus:
        for regression in found:
            rows += _bins(_named(regression), regression.profiles(variable.name))
        if outside := found[0].versus[variable.name].residual.outside:
            notes.append(f"{100 * outside:.3g}% of the weight is in none of the bins of {variable.name}.")
    columns = [VARIABLE, _PREDICTION, *_bin_columns("Bin", rows)]
    return Table("resolution_versus", "Median and resolution in bins of other variables", columns, rows, notes)


def _comparison(found: list[Regression], reference: str) -> Table:
    rows: list[Row] = [
        _named(regression) | {"metric": _DIFFERENCES[name], "difference": tested, "p_value": tested.p_value}
        for regression in found
        if regression.comparison
        for name, tested in regression.comparison.differences.items()
    ]
    columns = [_PREDICTION, Column("metric", "Metric"), *difference_columns("Negative is better.")]
    return Table("errors_against_reference", f"Comparison with {reference}", columns, rows)


def _training(found: list[Regression]) -> list[Table]:
    rows: list[Row] = []
    for regression in found:
        if regression.overtraining:
            tested: Row = {f"test_{metric}": regression.estimates[metric] for metric in ("rmse", "mae")}
            rows.append(_named(regression) | training_cells(regression.overtraining) | tested)
    meaning = "KS: the weighted Kolmogorov-Smirnov test of the residuals of training and test set."
    columns = [_PREDICTION, *gap_columns("rmse"), *gap_columns("mae", only_gap=True), *kolmogorov_columns("", meaning)]
    folds: list[Row] = [
        _named(regression) | {"fold": at} | one for regression in found for at, one in enumerate(regression.folds)
    ]
    of_folds = [_PREDICTION, Column("fold", "Fold"), *map(Column.of, ("rmse", "mae"))]
    return [
        Table("errors_in_training", "Overtraining", columns, rows),
        Table("errors_by_fold", "Folds", of_folds, folds),
    ]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    if "summary" not in tables:
        return []
    summary, resolution = tables["summary"], tables["resolution"]
    ranks = {row["prediction"]: (-value_of(row["r2"]),) for row in summary.rows}

    def rank(row: Row) -> tuple[float]:
        return ranks[row["prediction"]]

    further = {
        "resolution_by_sample": ["residual_resolution", "residual_median"],
        "errors_against_reference": ["p_value"],
    }
    further["errors_in_training"] = ["train_rmse", "mae_gap", "test_rmse"]
    if "response_median" not in resolution.rows[0]:
        further["resolution_by_sample"] = []
    legend = " ".join([Column.of("rae").meaning, "Bias: the mean of ŷ − y.", _RESOLUTION])
    return [
        Section(summary.only(["prediction", "rmse", "mae", "rae", "reading"]), (), rank, legend=legend),
        Section(replace(summary, title="Bias and R²").only(["prediction", "bias", "r2", "mse"]), ["mse"], rank),
        Section(resolution, ["response_median", "response_resolution"], rank),
        *(Section(tables[name], optional, rank, priority=1) for name, optional in further.items() if name in tables),
        *only_named(tables, "resolution_versus"),
    ]
