"""The reliability diagram."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists
from heppr.drawing.series import class_label, single
from heppr.drawing.text import number
from heppr.errors import DataError
from heppr.studies.calibration.results import calibration_of

kinds = kinds_for(CLASSIFICATION, calibration=Kind("Reliability diagram", points=False))

_MIXES = {"weighted": "Classes as weighted", "equal": "Classes made equal"}
_ENDS = (-0.02, 1.02)


def unit_sheets(unit: Unit) -> Iterator[Sheet]:
    """Yield the figure of a discriminant, or of a class's score."""
    if calibration_of(unit):
        yield Sheet("calibration", (), partial(calibration, unit))


def calibration(source: Unit, *, ax: Axes | None = None, label: str | None = None, **options: Any) -> Artists:
    """Draw the signal's share of each bin against its mean predicted probability.

    The points of a calibrated score lie on the diagonal. To compare scores, call it for each on the same axes.

    Parameters
    ----------
    source
        ``results.discriminant(name)`` of a configuration with ``calibration``.
    ax, label, **options
        As for `roc`.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    found = series.unit and calibration_of(series.unit)
    if not found:
        raise DataError("Calibration is drawn of a discriminant of a configuration with calibration.")
    frame.keys["Calibrated"] = frame.main.guide("calibrated", [0, 1], [0, 1])
    points = frame.main.points(series.name, found.predicted, found.observed, series.look)
    error = f"ECE {number(found.ece.value, 2)} (noise {number(found.ece.floor, 2)})"
    frame.enter(points, f"{series.label}: {error}" if series.label else error)
    frame.subjects[-1] = ""
    frame.note(f"{_MIXES[found.mix]}, signal share {number(found.signal_share, 2)}", always=True)
    share = f"{class_label(series, 'signal')} share of the entries"
    return frame.finish(Axis("Predicted probability", _ENDS), Axis(share, _ENDS, is_share=True))
