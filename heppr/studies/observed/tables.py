"""The table of the data against the prediction."""

from collections.abc import Callable
from math import isfinite, isnan

from heppr.analysis.analysis import Analysis
from heppr.config import Variable
from heppr.metrics.agreement import Agreement
from heppr.metrics.intervals import Estimate
from heppr.metrics.weighted_data import written
from heppr.report.rounding import Rounded, round_estimate, round_number
from heppr.report.screen import Section
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.observed.results import Distribution, agreement_of

P_VALUE_FLOOR = 1e-6
"""Further out, the tail of χ² says more about its approximations than about the data."""

_COLUMNS = [
    Column("distribution", "Distribution"),
    Column("observed", "Data", "in the bins"),
    Column("expected", "Expected", "in the bins"),
    Column("chi2", "χ²", "", "χ²: of the visible bins and those outside, with all uncertainties.", digits=3),
    Column("ndf", "ndf", "", "ndf: those bins, with sparse ones merged, less the free processes scaled to the data."),
    Column("p_value", "p-value", "", "p-value: of the χ², or of the excess if that is less.", floor=P_VALUE_FLOOR),
    Column("excess", "Excess", "", "Excess: more data than chance explains, in sparse bins or outside."),
    Column("free_factors", "Scaled", "in the test"),
    Column("blind_bins", "Blind", "bins"),
    Column("observed_outside", "Data", "outside", "Outside: visible, but beyond the edges or NaN."),
    Column("expected_outside", "Expected", "outside", digits=3),
]


def tables(analysis: Analysis) -> list[Table]:
    """Return the test of each distribution of which anything is visible."""
    rows = [_row(name, found) for name, found in agreement_of(analysis).items() if not found.is_blind]
    unused = [key for key in ("excess", "free_factors") if not any(row[key] for row in rows)]
    columns = [column for column in _COLUMNS if column.key not in unused]
    return [Table("agreement", "Data against simulation", columns, rows)]


def excess_place(found: Distribution) -> str:
    """Say which values the excess has, in words that can follow "is"."""
    low, high = found.excess_range
    if isnan(low):
        return "NaN"
    if isfinite(high):
        return f"from {low:.6g} to {high:.6g}" if isfinite(low) else f"below {high:.6g}"
    place = f"at least {low:.6g}" if isfinite(low) else "any number"
    return f"{place} or NaN" if isnan(high) else place


def data_text(amount: float) -> str:
    """Write a count in full, and a sum of weights to three digits."""
    return f"{int(amount):,}" if float(amount).is_integer() else round_number(amount, 3).text()


def factor_text(test: Agreement, name: str, write: Callable[[Rounded], str] = Rounded.text) -> str:
    """Write the factor of a free process with its error, which is large for a process that the data hardly have."""
    factor, error = test.free_factors[name], test.free_factor_errors.get(name)
    if error is None:
        return f"× {write(round_number(factor, 3))}"
    if not isfinite(error):
        return f"× {write(round_number(factor, 3))} (not constrained)"
    return f"× ({write(round_estimate(Estimate(factor, factor - error, factor + error)))})"


def factors_text(test: Agreement) -> str:
    """Write the factors of all free processes."""
    return ", ".join(f"{name} {factor_text(test, name)}" for name in test.free_factors)


def _row(name: str, found: Distribution) -> Row:
    subject, visible = found.compared.subject, ~found.blind
    label = subject.label if isinstance(subject, Variable) else "" if subject.score.signal else subject.item.label
    return {
        "distribution": Named(name, label),
        "observed": written(found.observed[visible].sum()),
        "expected": float(found.expected.value[visible].sum()),
        **vars(found.test),
        "excess": excess_place(found) if found.test.excess else "",
        "free_factors": factors_text(found.test),
        "blind_bins": int(found.blind.sum()),
        "observed_outside": found.observed_outside,
        "expected_outside": found.expected_outside,
    }


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of it, where there is room: the worst agreement first."""
    if "agreement" not in tables:
        return []
    optional = ["observed", "expected", "blind_bins"]
    table = tables["agreement"].only(["distribution", "chi2", "ndf", "p_value", *optional])
    return [Section(table, optional, _by_p_value, priority=2, spare=True)]


def _by_p_value(row: Row) -> tuple[float, ...]:
    return (row["p_value"] if isinstance(row["p_value"], float) and not isnan(row["p_value"]) else 1.0,)
