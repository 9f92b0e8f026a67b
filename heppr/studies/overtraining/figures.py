"""The training set drawn over the test set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.claims import Claims
from heppr.analysis.unit import Unit
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for, with_panels
from heppr.drawing.frame import Frame
from heppr.drawing.histograms import NamedCounts, bins_of, draw_train_over_test, finish_distribution
from heppr.drawing.panel import Artists, Look
from heppr.drawing.pen import GREY
from heppr.drawing.series import class_label, process_look, single
from heppr.errors import DataError
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.words import p_text
from heppr.studies.overtraining.results import overtraining_of, ratio_of, training_scan

kinds = kinds_for(CLASSIFICATION, overtraining=Kind("Training and test distributions", ratio=True, points=False))


def unit_sheets(unit: Unit) -> Iterator[Sheet]:
    """Yield the figure of a unit that has a training set."""
    if overtraining_of(unit):
        yield Sheet("overtraining", (), partial(overtraining, unit), with_panels(1))


def overtraining(
    source: Unit, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the training set as points over the test set, with the Kolmogorov-Smirnov p-values.

    The arguments are those of `distribution`.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    found = series.unit and overtraining_of(series.unit)
    if not found:
        raise DataError("Overtraining is drawn of a discriminant of a configuration with train, split or folds.")
    bins, heights = bins_of(series, binning), []
    for place, role in ((1, "signal"), (0, "background")):
        processes = getattr(source, role)
        # The first colour may be a class's own.
        several = Look.at(place) if source.is_discriminant else Look(GREY)
        look = process_look(processes[0], source) if len(processes) == 1 else several
        look = replace(look, linestyle=Look.at(1 - place).linestyle, marker="so"[place])
        test, train = (getattr(scan, role).counts for scan in (series.scan, training_scan(source)))
        text, p_value = class_label(series, role), getattr(found, role).p_value
        verdict = "" if np.isnan(p_value) else f" (KS $p${p_text(p_value, Claims(1), P_VALUE_FLOOR).removeprefix('p')})"
        heights += draw_train_over_test(
            frame,
            bins,
            test=NamedCounts(f"{role} test", f"{text}, test", look, test),
            train=NamedCounts(f"{role} train", f"{text}, training{verdict}", look, train),
            ratio=(role, ratio_of(source, role, bins.shape)),
        )
    return finish_distribution(frame, series, bins, "Fraction of entries", heights, marks=False)
