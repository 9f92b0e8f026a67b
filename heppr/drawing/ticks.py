"""Ticks whose labels are whole numbers, with no offset in a corner, and that keep clear of each other."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axis import Axis

from heppr.columns import Floats
from heppr.drawing.text import font_size, number

_UNSEEN = re.compile(r"\\mathdefault|times|[${}^]")
_STEPS = [1, 2, 5, 10]
_FINER_STEPS = [1, 2, 2.5, 4, 5, 10]


def _are_whole(values: Floats) -> bool:
    return bool(np.abs(values - values.round()).max(initial=0) < 0.01)


def _linear_labels(values: Sequence[float]) -> list[str]:
    largest = max(map(abs, values), default=0)
    step = min(np.diff(values), default=largest) or 1
    last = int(np.floor(np.log10(abs(step)) + 1e-3))
    last -= next((more for more in range(3) if _are_whole(np.divide(values, 10.0 ** (last - more)))), 0)
    if largest and not 1e-3 <= largest < 1e6:
        digits = int(np.log10(largest) - last + 1.001)
        return [number(value if abs(value) > step / 1e3 else 0, max(digits, 1)) for value in values]
    return [f"{round(value, -last) + 0.0:.{max(-last, 0)}f}".replace("-", "−") for value in values]


def _power_label(value: float) -> str:
    return number(value) if value in (1, 10) else rf"$\mathdefault{{10^{{{round(np.log10(value))}}}}}$"


def _logit_label(value: float) -> str:
    if 0.005 < value < 0.9995:
        return number(value)
    return _power_label(value) if value < 0.5 else _power_label(1 - value).replace("{10", "{1{-}10")


def offset_of(axis: Axis) -> tuple[float, str]:
    """Return an offset to subtract from tick labels that share their first digits, and its text for the title."""
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "linear" and high - low < 1e-5 * abs(high):
        for digits in range(1, 18):
            if abs((offset := float(f"{low:.{digits}g}")) - low) <= high - low:
                return offset, f" {'−' if offset > 0 else '+'} {number(abs(offset), digits)}"
    return 0.0, ""


class _Linear(ticker.Formatter):
    def __init__(self, offset: float) -> None:
        self.offset = offset

    def __call__(self, x: float, pos: int | None = None) -> str:
        return number(x, 6)

    def format_ticks(self, values: list[float]) -> list[str]:
        return _linear_labels([value - self.offset for value in values])


class _Within(ticker.Locator):
    """Another locator's ticks, without those outside the axis or within a margin of its ends."""

    def __init__(self, locator: ticker.Locator, margins: tuple[float, float]) -> None:
        self.locator, self.margins = locator, margins

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        self.locator.set_axis(self.axis)
        ticks, scale = np.asarray(self.locator()), self.axis.get_transform()
        low, high = scale.transform(np.sort(self.axis.get_view_interval()))
        places = (scale.transform(ticks) - low) / (high - low)
        return list(ticks[(places >= self.margins[0] - 1e-9) & (places <= 1 - self.margins[1] + 1e-9)])


def _two_ticks(axis: Axis, margins: tuple[float, float]) -> list[float]:
    """Return the roundest number near each end of an axis. One alone would give it no scale."""
    scale, ticks = axis.get_transform(), []
    low, high = scale.transform(np.sort(axis.get_view_interval()))
    first, last = min(margins[0], 0.2), 1 - min(margins[1], 0.2)
    for shares in ((first, first + 0.2), (last - 0.2, last)):
        least, most = scale.inverted().transform(low + (high - low) * np.array(shares))
        steps = np.outer(10 ** (np.floor(np.log10(most - least)) + np.arange(2, -1, -1)), (5, 2, 1)).ravel()
        rounded = np.ceil(least / steps) * steps
        ticks.append(float(f"{rounded[np.argmax(rounded <= most)]:.15g}"))
    return ticks


def set_ticks(axis: Axis, length: float, clear: tuple[bool, bool] = (False, False), offset: float = 0) -> None:
    """Choose the ticks of an axis of that many points. Labels keep `clear` of an end that meets another panel."""
    horizontal = axis is axis.axes.xaxis
    size = font_size("xtick.labelsize" if horizontal else "ytick.labelsize")
    low, high = sorted(axis.get_view_interval())
    scale = axis.get_scale()
    decades = np.log10(high / low) if scale == "log" else 0
    locator: ticker.Locator
    formatter: ticker.Formatter
    reach = 0.4 * size
    if scale == "logit" and np.ptp(axis.get_transform().transform(np.array([low, high]))) > 2.5:
        locator = ticker.LogitLocator(nbins=max(2, int(length / size / (5 if horizontal else 2))))
        formatter = ticker.FuncFormatter(lambda value, _: _logit_label(value))
    elif decades >= 1.7 and np.floor(np.log10(high) - 0.1) > np.ceil(np.log10(low) + 0.1):
        locator = ticker.LogLocator(numticks=max(3, int(length / size / (2.6 if horizontal else 1.5))))
        formatter = ticker.FuncFormatter(lambda value, _: _power_label(value))
        axis.set_minor_locator(ticker.LogLocator(subs=range(2, 10) if decades < 12 else [1], numticks=99))
    elif decades >= 0.7:
        powers = 10 ** (np.floor(np.log10(low)) + np.arange(4))
        locator = ticker.FixedLocator(list(np.outer(powers, (1, 2, 5) if length > 12 * size else (1, 3)).flat))
        formatter = ticker.FuncFormatter(lambda value, _: number(value))
    else:
        formatter = _Linear(offset)
        steps = _STEPS if horizontal or length > 8 * size else _FINER_STEPS
        for count in range(8, 0, -1):
            locator = ticker.MaxNLocator(count, steps=steps, min_n_ticks=min(count, 2))
            ticks = np.asarray(locator.tick_values(low, high))
            letters = max(len(_UNSEEN.sub("", label)) for label in formatter.format_ticks(list(ticks)))
            room = size * ((0.56 * letters + 0.8) if horizontal else 1.25)
            places = axis.get_transform().transform(np.array([low, high, *ticks[(ticks >= low) & (ticks <= high)]]))
            if length * np.diff(places[2:]).min(initial=np.inf) / (places[1] - places[0]) >= room:
                break
        reach = room / 2 - 0.6 * size if horizontal else reach
    within = _Within(locator, (reach / length if clear[0] else 0, reach / length if clear[1] else 0))
    axis.set_major_locator(within)
    if len(within()) < 2:
        axis.set_major_locator(ticker.FixedLocator(_two_ticks(axis, within.margins)))
        formatter = _Linear(offset) if scale == "linear" else ticker.FuncFormatter(lambda value, _: number(value, 15))
    axis.set_major_formatter(formatter)
    axis.set_minor_formatter(ticker.NullFormatter())
