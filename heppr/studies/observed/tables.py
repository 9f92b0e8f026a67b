"""The table of the data against the prediction."""

from heppr.analysis.analysis import Analysis
from heppr.config import Variable
from heppr.report.screen import Section
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.observed.results import Distribution, agreement_of

P_VALUE_FLOOR = 1e-6
"""Further out, the tail of χ² says more about its approximations than about the data."""

_COLUMNS = [
    Column("distribution", "Distribution"),
    Column("observed", "Data", "in the bins"),
    Column("expected", "Expected", "in the bins"),
    Column("chi2", "χ²", "", "χ²: of the visible bins, with the simulation's error and every variation.", digits=3),
    Column("ndf", "ndf", "", "ndf: the visible bins, with sparse ones merged. Nothing is fitted."),
    Column("p_value", "p-value", floor=P_VALUE_FLOOR),
    Column("blind_bins", "Blind", "bins"),
    Column("observed_outside", "Data", "outside", "Outside: visible, but beyond the edges or NaN, and not in χ²."),
    Column("expected_outside", "Expected", "outside", digits=3),
]


def tables(analysis: Analysis) -> list[Table]:
    """Return the test of each distribution that has visible bins."""
    rows = [_row(name, each) for name, each in agreement_of(analysis).items() if not each.blind.all()]
    return [Table("agreement", "Data against simulation", _COLUMNS, rows)]


def _row(name: str, found: Distribution) -> Row:
    subject, visible = found.compared.subject, ~found.blind
    label = subject.label if isinstance(subject, Variable) else "" if subject.score.signal else subject.item.label
    return {
        "distribution": Named(name, label),
        "observed": round(found.observed[visible].sum()),
        "expected": float(found.expected.value[visible].sum()),
        **vars(found.test),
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
    return (row["p_value"] if isinstance(row["p_value"], float) and row["ndf"] else 1.0,)
