"""What a scan says."""

from collections.abc import Iterator

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.report.rounding import round_estimate
from heppr.studies.scan.results import scan_of
from heppr.studies.words import label_among, subject_text

_MOST_PROCESSES = 3


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Set each background's highest rejection beside the chosen one, at the first point that has enough entries."""
    for unit in analysis.shown:
        scan = scan_of(unit)
        for point in scan.working_points if scan else ():
            # At a fixed threshold the signal moves too, so a higher rejection is no gain.
            if point.request.signal_efficiency is None:
                continue
            assert scan
            parts = []
            for name, band in list(point.inverse_background_efficiency.items())[:_MOST_PROCESSES]:
                values = np.where(point.low_statistics[name], np.nan, band.value)
                if np.isfinite(values).any() and not point.chosen.low_statistics[name]:
                    best = int(np.nanargmax(values))
                    chosen = round_estimate(point.chosen.inverse_background_efficiency[name]).text()
                    highest = f"{round_estimate(band[best]).text()} at {scan.values[best]:.4g}"
                    process = label_among(unit.background, name)
                    parts.append(f"{process} by {chosen} (highest in the scan: {highest})")
            if parts:
                where = f"With {scan.name} = {scan.value:g}, {subject_text(unit)} at {point.name!r}"
                yield Finding(f"{where} rejects {' and '.join(parts)}.", 3)
                break
