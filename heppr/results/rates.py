"""The rate of the background that passes a cut."""

from heppr.analysis.unit import Unit
from heppr.columns import Integers
from heppr.metrics.intervals import Band
from heppr.metrics.triggers import rate_band
from heppr.store import keys
from heppr.store.keys import Key
from heppr.store.processes import samples_of


def rates_at(unit: Unit, cuts: Integers) -> Band:
    """Return the rate in kHz at some cuts of a unit whose background has a ``rate``."""
    key = Key(keys.TOTALS, score=unit.score, detail=keys.BEFORE_CUTS)
    return rate_band(unit.tails(unit.background), unit.store.totals(samples_of(unit.background), key), cuts)
