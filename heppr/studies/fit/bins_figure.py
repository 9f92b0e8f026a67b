"""The fitted bins at equal width, with the regions side by side."""

from __future__ import annotations

from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from heppr.analysis.analysis import Analysis, Job
from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.histograms import contents_axis
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.pen import Guide
from heppr.drawing.series import process_look, score_title
from heppr.drawing.stacks import BLIND_COLOR, draw_data, draw_stack, limit_ratios
from heppr.drawing.text import exact, font_size, label_of, literal, markup, number, size_of, width_of, wrapped
from heppr.errors import DataError, require_known
from heppr.metrics.agreement import Prediction
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.likelihood.model import Channel, Model, VariedYields
from heppr.metrics.weighted_data import with_errors
from heppr.results.fit.fits import Fit, best_fits, fits_of
from heppr.results.observed import is_weighted
from heppr.store.processes import Process
from heppr.studies.fit.counts import counts_of

_FEWEST_PLACES = 0.1
"""The share of the axis that a region has at least, so that its name fits under it."""


class _RegionSpan(NamedTuple):
    """A region's name, and where its bins start and end on the axis."""

    region: str
    edges: Floats


def fitted_bins(
    source: Analysis, name: str | None = None, signal: str | None = None, *, ax: Axes | None = None, **options: Any
) -> Artists:
    """Draw the bins of a fit before fitting: the stacked backgrounds, their uncertainty, the signal and the data.

    The band holds every uncertainty but the free normalisations. Data are drawn in the bins of which nothing is blind.

    Parameters
    ----------
    source
        ``results.analysis`` of a configuration with a fit.
    name, signal
        The discriminant and the signal, as in ``results.analysis.fit``. Default: the first signal's best fit.
    ax, **options
        As for `roc`.
    """
    if not isinstance(source, Analysis) or not fits_of(source.job):
        raise DataError("This figure is drawn of results.analysis of a configuration with a fit.")
    fits = [*best_fits(source.job), *fits_of(source.job)]
    for wanted, known in ((name, [fit.discriminant for fit in fits]), (signal, [fit.signal.name for fit in fits])):
        if wanted is not None:
            require_known(wanted, known, "fit for")
    for fit in fits:
        if name in (None, fit.discriminant) and signal in (None, fit.signal.name):
            return draw_fit(source.job, fit, ax=ax, **options)
    raise DataError(f"{name!r} is not judged against {signal!r}.")


def draw_fit(job: Job, fit: Fit, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the `fitted_bins` of one fit."""
    frame = Frame.on(ax, {"y_scale": "log"} | options)
    places, channels = _places(fit), fit.raw.channels
    edges = np.unique(np.concatenate([place.edges for place in places]))
    bands = [_prediction(fit.raw, channel).total for channel in channels]
    total = Band(*(np.concatenate([getattr(band, part) for band in bands]) for part in ("value", "low", "high")))
    counts = [counts_of(job, fit, region) for region in fit.regions]
    seen, squares = np.concatenate([(own.weights, own.squares) for own in counts], axis=1)
    has_data = bool(np.isfinite(seen).any())
    ratio = frame.add_ratios(["Data / bkg." if has_data else "Uncertainty"])[0]
    per_background = divide(1.0, np.where(total.value > 0, total.value, np.nan))

    if has_data:
        data = with_errors(Counts(seen, squares), is_weighted=is_weighted(job.config))
        draw_data(frame, job.config, (edges[:-1] + edges[1:]) / 2, data, data.times(per_background))
    draw_stack(frame, job.main, edges, _smallest_first(fit))
    signal = np.concatenate([channel.signal.yields for channel in channels])
    look = Look(process_look(fit.signal, job.main).color)
    frame.enter(frame.main.steps(fit.signal.name, edges, exactly(signal), look), label_of(fit.signal))
    frame.enter(frame.main.hatched("background", edges, total), "Uncertainty")
    ratio.hatched("background", edges, total.times(per_background))
    for position in np.flatnonzero(np.isnan(seen) & has_data):
        frame.keys["Blind"] = ratio.ax.axvspan(*edges[position : position + 2], color=BLIND_COLOR, zorder=0.2, lw=0)
    _divide_regions(frame, places, np.fmax(np.fmax(total.high, signal), seen))
    _write_notes(frame, fit)

    ratios = np.array([total.low, total.high, seen]) * per_background
    limit_ratios(frame, 1.3 * np.nanmax(np.abs(ratios - 1), initial=0.02))
    # A signal's far tail must not stretch a log axis.
    heights = [total.value, np.nan_to_num(seen), signal.max(keepdims=True) / 5]
    name_ticks = partial(_label_bins, ratio.ax, job, fit, places)
    return frame.finish(Axis("", (edges[0], edges[-1])), contents_axis(frame, "Events", heights), name_ticks)


def _places(fit: Fit) -> list[_RegionSpan]:
    """Give each bin a width of 1. Only a region that would be too narrow for its name has wider ones."""
    counts = [len(bins.boundaries) + 1 for bins in fit.regions.values()]
    widths = np.maximum(counts, min(_FEWEST_PLACES, 0.5 / len(counts)) * sum(counts))
    ends = np.append(0, np.cumsum(widths))
    return [
        _RegionSpan(region, np.linspace(ends[at], ends[at + 1], counts[at] + 1))
        for at, region in enumerate(fit.regions)
    ]


def _prediction(model: Model, channel: Channel) -> Prediction:
    """Return a channel's summed background, and what each constrained parameter makes of it."""
    total = channel.background
    shifts = {name: np.zeros((2, len(total))) for name in model.uncertainties}
    for template in channel.backgrounds:
        for name, own in zip(template.variations, template.shifts, strict=True):
            shifts[name] += own
        for factor in model.normalisations:
            if factor.scales(template.name, channel.name):
                shifts[factor.name] += np.outer(np.subtract(factor.factors[::-1], 1), template.yields)
    common = 1 + model.background_uncertainty
    variations = (
        *(VariedYields(*(total + sides)) for sides in shifts.values()),
        VariedYields(total * common, total / common),
    )
    return Prediction(total, channel.variance if model.simulation_uncertainty else np.zeros(len(total)), variations)


def _smallest_first(fit: Fit) -> list[tuple[Process, Floats]]:
    """Return each background's yields in all bins. Stacked in this order, a log axis shows the smallest too."""
    layers = [
        (process, np.concatenate([channel.backgrounds[position].yields for channel in fit.raw.channels]))
        for position, process in enumerate(fit.judgement.background)
    ]
    return sorted(layers, key=lambda layer: layer[1].sum())


def _divide_regions(frame: Frame, places: list[_RegionSpan], heights: Floats) -> None:
    """Draw a line between regions. It ends at the bins beside it, which leaves the room above to the text."""
    ratio, first = frame.panels[-1].ax, 0
    thin = 0.6 * rcParams["lines.linewidth"]
    for place in places[:-1]:
        first += len(place.edges) - 1
        x, top = [place.edges[-1]] * 2, heights[first - 1 : first + 1].max()
        frame.ax.add_line(Guide(x, [0, top], color="black", lw=thin, zorder=2.2))
        ratio.add_line(Guide(x, [0, 1], color="black", lw=thin, zorder=2.2, transform=ratio.get_xaxis_transform()))


def _write_notes(frame: Frame, fit: Fit) -> None:
    frame.note("Before the fit")
    for process in fit.judgement.background:
        if process.name in fit.measured:
            frame.note(f"{label_of(process)} × {number(fit.measured[process.name])}, from data", always=True)


def _label_bins(ax: Axes, job: Job, fit: Fit, places: list[_RegionSpan]) -> None:
    """Write the boundaries at the bins' edges, and beneath them each region's name and what it is binned in."""
    title_size, ends = font_size("xtick.labelsize"), ax.get_xlim()
    size, bin_width = 0.9 * title_size, size_of(ax)[0] / np.ptp(ends)
    # Upright labels need about a line's height each, and where they lack that only some are written.
    step = ceil(1.2 * size / bin_width)
    ticks, texts, titles = [], [], []
    for place in places:
        bins = fit.regions[place.region]
        ticks += place.edges[1:-1].tolist()
        for position, text in enumerate(_short(bins.boundaries, is_given=bins.given is not None), 1):
            texts.append("" if position % step else text)
        titles.append(wrapped(ax, _title(job, fit, place.region), title_size, 0.95 * np.ptp(place.edges) * bin_width))
    widest = max((width_of(ax, text, size) for text in texts if text), default=0)
    is_upright = widest + 0.5 * size > bin_width * step

    # The major ticks only carry the labels, and the minor ones mark the edges.
    ax.xaxis.reset_ticks()  # those of an earlier arrangement have been moved
    ax.xaxis.remove_overlapping_locs = False
    ax.set_xticks(ticks, minor=True)
    # Labels are found by their places, so a region's middle must differ from an edge there.
    ax.set_xticks([*ticks, *(place.edges.mean() + 1e-6 for place in places)], texts + titles)
    for panel in ax.get_shared_x_axes().get_siblings(ax):
        panel.tick_params(axis="x", which="major", length=0)
    drop = ScaledTranslation(0, -((widest if is_upright else size) + 0.6 * size) / 72, ax.figure.dpi_scale_trans)
    for position, tick in enumerate(ax.xaxis.get_major_ticks()):
        if position < len(texts):
            tick.label1.set(size=size, rotation=90 if is_upright else 0)
        else:
            tick.label1.set(size=title_size, transform=tick.label1.get_transform() + drop)
    ax.set_xlim(ends)


def _short(boundaries: tuple[float, ...], *, is_given: bool) -> list[str]:
    """Write given boundaries whole if they are short, and others with as many digits as tell them apart."""
    if is_given and all(float(f"{boundary:.6g}") == boundary for boundary in boundaries):
        return [exact(boundary) for boundary in boundaries]
    # Most scores end at ±1, so 0.9998 must not be written as 1.
    distinct = {*boundaries, -1.0, 1.0}
    for digits in range(4 if is_given else 3, 18):
        if len({float(f"{value:.{digits}g}") for value in distinct}) == len(distinct):
            break
    rounded = [float(f"{boundary:.{digits}g}") for boundary in boundaries]
    return [exact(boundary) if np.isfinite(boundary) else "NaN" for boundary in rounded]


def _title(job: Job, fit: Fit, region: str) -> str:
    bins, parts = fit.regions[region], [markup(job.regions[region].label)]
    if bins.given and bins.given.label:
        parts.append(markup(bins.given.label))
    elif bins.given and bins.given.expression:
        parts.append(literal(bins.given.expression))
    elif bins.boundaries:
        parts.append(score_title(fit.judgement))
    return ": ".join(filter(None, parts))
