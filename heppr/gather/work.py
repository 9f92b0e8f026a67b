"""The pieces of work that can be done in another process: all results of one unit, and one fit.

A unit pickles as its job's configuration and sums, with its own name. A fit needs no sums. What these functions return
holds neither, and `heppr.remember.keep_results` gives it to the caller's own unit or fit.
"""

from heppr.analysis.unit import Unit
from heppr.gather.answers import unit_notices
from heppr.gather.studies import studies_of
from heppr.remember import KeptResults, results_kept_by
from heppr.report.curves import cuts_of
from heppr.results.fit.fits import Fit


def work_out_unit(unit: Unit, *, is_written: bool = True, is_trimmed: bool = True) -> KeptResults:
    """Work out every study's results for a unit, and return them.

    Parameters
    ----------
    is_written
        Whether there will be an output folder, which needs the points of the unit's curves too.
    is_trimmed
        Whether the last pass is over. Until then, the studies that trim their records are left out.
    """
    for study in studies_of(unit.config):
        if is_trimmed or study.filling.trim_records is None:
            study.precompute(unit)
            study.unit_results(unit)
    if is_written and unit.is_shown:
        cuts_of(unit)
    unit_notices(unit)
    return results_kept_by(unit, "points")


def work_out_fit(fit: Fit) -> KeptResults:
    """Work out a fit's model, significance, limit and impacts, and return them."""
    return results_kept_by(fit, "model", "result")
