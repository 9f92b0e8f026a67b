"""From sums of signed weights to a model that a likelihood can hold: no negative yield, and background in every bin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.likelihood.model import Channel, LogNormal, Model, Template, VariedYields

_REMNANT = 1e-6
"""The share of nominal that is left where a variation removes everything. Combine rounds that share to six decimals."""
_ROUNDING = 1e-12
_NEGLIGIBLE = 1e-3
NOTABLE_CLUSTERING = 1.005


@dataclass(frozen=True, eq=False)
class Prepared(Model):
    """A model that can be fitted and exported. Only `prepare` makes one.

    Every bin has background, no yield is negative, every variation has both sides, and Σw² has the unseen variance.
    """

    changes: tuple[str, ...] = ()
    """What had to be changed, in sentences for the user."""
    idle: tuple[str, ...] = ()
    """The variations and normalisations that change no yield, and so are no parameters."""


def prepare(model: Model) -> Prepared:
    """Return the model as it can be fitted and exported, with each bin's total background and variance kept.

    A background that is negative in a bin, nominally or in a variation, is set to zero there, and the others are scaled
    down to the same total. A bin whose total is not positive is merged with its neighbour, and a channel whose total is
    not positive is left out. A negative signal is set to zero.
    """
    uncertainties, model = model.uncertainties, _with_subtractions_varied(model)
    channels, changes = [], list[str]()
    for channel in model.channels:
        if starts := _starts(channel.background):
            prepared, done = _prepare_channel(_in_independent_counts(channel), starts)
            changes += _clustering_changes(channel)
            channels.append(prepared)
            changes += done
        else:
            changes.append(f"{channel.name} has no positive background, and is left out of the fit.")
    present = {template.name for channel in channels for template in channel.templates}
    changes += [f"{name} has no positive yield, so it does not float." for name in model.free if name not in present]
    normalisations = (replace(factor, processes=_scaled_by(factor, channels)) for factor in model.normalisations)
    usable = Prepared(
        tuple(channels),
        tuple(factor for factor in normalisations if factor.processes and factor.factors != (1, 1)),
        model.background_uncertainty,
        tuple(name for name in model.free if name in present),
        model.simulation_uncertainty,
        tuple(changes),
    )
    return replace(usable, idle=tuple(name for name in uncertainties if name not in usable.uncertainties))


def _scaled_by(factor: LogNormal, channels: Sequence[Channel]) -> tuple[str, ...]:
    """Return those of a normalisation's processes that are in a channel where it acts."""
    names = {own.name for channel in channels for own in channel.templates if factor.scales(own.name, channel.name)}
    return tuple(name for name in factor.processes if name in names)


def _with_subtractions_varied(model: Model) -> Model:
    """Turn into variations those normalisations that would lose their size when negative yields are set to zero."""
    names = {
        factor.name for factor in model.normalisations if any(_is_distorted(factor, own) for own in model.channels)
    }
    if not names:
        return model

    def varied(template: Template, channel: Channel) -> Template:
        variations = dict(template.variations)
        for factor in model.normalisations:
            if factor.name in names and factor.scales(template.name, channel.name):
                down, up = factor.factors
                variations[factor.name] = VariedYields(template.yields * up, template.yields * down)
        return replace(template, variations=variations)

    channels = []
    for channel in model.channels:
        signal, *backgrounds = (varied(template, channel) for template in channel.templates)
        channels.append(replace(channel, signal=signal, backgrounds=tuple(backgrounds)))
    kept = tuple(factor for factor in model.normalisations if factor.name not in names)
    return replace(model, channels=tuple(channels), normalisations=kept)


def _is_distorted(factor: LogNormal, channel: Channel) -> bool:
    filled = channel.background > 0
    if not filled.any():
        return False
    raw, total = np.array([template.yields[filled] for template in channel.backgrounds]), channel.background[filled]
    scaled = [factor.scales(template.name, channel.name) for template in channel.backgrounds]
    lost = (raw - _with_total(np.maximum(raw, 0), total))[scaled].sum(axis=0)
    size = max(abs(side - 1) for side in factor.factors)
    return bool((size * np.abs(lost) > _NEGLIGIBLE * total).any())


def _in_independent_counts(channel: Channel) -> Channel:
    """Divide each bin by its clustering, so that its count fluctuates as a Poisson count does."""
    clustering = channel.clustering
    if clustering is None:
        return channel

    def divided(values: Floats | None, power: int = 1) -> Floats | None:
        return None if values is None else values / clustering**power

    signal, *backgrounds = (template.scaled(1 / clustering) for template in channel.templates)
    return Channel(
        name=channel.name,
        # The background's unseen variance allows for its shared events already, and the signal has none.
        signal=replace(signal, squares=signal.squares * clustering),
        backgrounds=tuple(backgrounds),
        unseen=divided(channel.unseen, 2),
        observed=divided(channel.observed),
        typical_weights=divided(channel.typical_weights),
    )


def _clustering_changes(channel: Channel) -> Iterator[str]:
    if channel.clustering is not None and (most := channel.clustering.max()) > NOTABLE_CLUSTERING:
        yield (
            f"In {channel.name}, entries share events, and so are not independent counts. The fit allows for that: it "
            f"widens the variance of a bin's count by a factor of up to {most:.3g}."
        )


def _starts(background: Floats) -> list[int]:
    """Return the first bin of each run of bins that has a positive total, or nothing if there is no such division."""
    starts: list[int] = []
    totals: list[float] = []
    least = _ROUNDING * float(np.abs(background).max(initial=0))
    for position, total in enumerate(background.tolist()):
        start = position
        while totals and min(total, totals[-1]) <= least:
            start, total = starts.pop(), total + totals.pop()
        starts.append(start)
        totals.append(total)
    return starts if totals and totals[0] > least else []


def _prepare_channel(channel: Channel, starts: list[int]) -> tuple[Channel, list[str]]:
    def merged(values: Floats) -> Floats:
        return np.add.reduceat(values.astype(np.float64), starts, axis=-1)

    templates = channel.templates
    names = list(dict.fromkeys(name for template in templates for name in template.variations))
    raw = merged(np.array([template.yields for template in templates]))
    squares = merged(np.array([template.squares for template in templates]))
    shifts = merged(stacked_shifts(templates, names))

    nominal = np.maximum(raw, 0)
    nominal[1:] = _with_total(nominal[1:], raw[1:].sum(axis=0))
    # The variance of a process that has no yield in a bin would be lost with it, and goes to those that have.
    homeless = squares[1:].sum(axis=0, where=nominal[1:] == 0)
    if channel.unseen is not None:
        homeless += merged(channel.unseen)
    squares[nominal == 0] = 0
    squares[1:] += _with_total(nominal[1:], homeless)

    wanted = nominal + shifts
    varied = _not_negative(wanted, nominal)
    differs = np.max(np.abs(varied - nominal) > _ROUNDING * nominal, axis=(1, 3))

    def variations_of(row: int) -> dict[str, VariedYields]:
        sides = zip(names, varied[:, 0, row], varied[:, 1, row], strict=True)
        return {name: VariedYields(up, down) for name, up, down in compress(sides, differs[:, row])}

    signal, *backgrounds = (
        Template(template.name, nominal[row], squares[row], variations_of(row))
        for row, template in enumerate(templates)
    )
    prepared = Channel(
        name=channel.name,
        signal=signal,
        backgrounds=tuple(template for template in backgrounds if template.yields.any()),
        observed=None if channel.observed is None else merged(channel.observed),
        typical_weights=None if channel.typical_weights is None else channel.typical_weights[starts],
    )
    return prepared, [*_nominal_changes(channel, starts, raw), *_varied_changes(channel, names, wanted, nominal)]


def stacked_shifts(templates: Sequence[Template], variations: Sequence[str]) -> Floats:
    """Return the changes from nominal, by variation, side (up, down), template and bin."""
    shifts = np.zeros((len(variations), 2, len(templates), len(templates[0].yields)))
    positions = {name: position for position, name in enumerate(variations)}
    for row, template in enumerate(templates):
        shifts[[positions[name] for name in template.variations], :, row] = template.shifts
    return shifts


def _with_total(yields: Floats, total: Floats) -> Floats:
    """Scale the processes of each bin by one factor, so that they sum to the total."""
    return yields * (total / yields.sum(axis=-2))[..., None, :]


def _not_negative(wanted: Floats, nominal: Floats) -> Floats:
    """Return varied yields that are nowhere negative and never all zero, with the wanted total background."""
    varied = np.where(nominal.any(axis=-1, keepdims=True), np.maximum(wanted, 0), 0)
    varied = _with_remnant(varied, nominal)
    backgrounds = varied[:, :, 1:]
    backgrounds = np.where(backgrounds.any(axis=-2, keepdims=True), backgrounds, nominal[1:])
    total = np.maximum(wanted[:, :, 1:].sum(axis=-2), _REMNANT * nominal[1:].sum(axis=0))
    varied[:, :, 1:] = _with_total(backgrounds, total)
    return _with_remnant(varied, nominal)


def _with_remnant(varied: Floats, nominal: Floats) -> Floats:
    """Give the remnant to each varied process that has less, such as the rounding error of one that was emptied."""
    remnant = _REMNANT * nominal
    return np.where(varied.sum(axis=-1, keepdims=True) < remnant.sum(axis=-1, keepdims=True), remnant, varied)


def _nominal_changes(channel: Channel, starts: list[int], raw: Floats) -> Iterator[str]:
    for start, end in zip(starts, [*starts[1:], len(channel.signal.yields)], strict=True):
        if end - start > 1:
            yield f"In {channel.name}, bins {start + 1} to {end} are merged, since one has no positive background."
    for template, yields in zip(channel.templates, raw, strict=True):
        if len(negative := np.flatnonzero(yields < 0)):
            numbers = ", ".join(str(starts[position] + 1) for position in negative)
            bins = f"bins {numbers}" if len(negative) > 1 else f"bin {numbers}"
            others = "" if template is channel.signal else ", and the other backgrounds are scaled to keep the total"
            yield (
                f"In {channel.name}, {template.name} is negative in {bins} ({yields[negative].sum():.3g} events). "
                f"It is set to zero there{others}."
            )


def _varied_changes(channel: Channel, names: list[str], wanted: Floats, nominal: Floats) -> Iterator[str]:
    def listed(where: Booleans) -> str:
        return ", ".join(compress(names, where.tolist()))

    present = nominal.sum(axis=-1) > 0
    has_yield = np.abs(wanted).sum(axis=-1) > _REMNANT * nominal.sum(axis=-1)
    unusable = (wanted < 0).any(axis=(1, 3)) | (has_yield != present).any(axis=1)
    for row, template in enumerate(channel.templates):
        if found := listed(unusable[:, row]):
            fault = (
                "is negative in a bin, or empty," if present[row] else "has no positive nominal yield, and yet a yield"
            )
            action = "That yield is set to zero" + (", and the other backgrounds keep the varied total" if row else "")
            yield f"In {channel.name}, {template.name} {fault} under {found}. {action}."
    if found := listed((wanted[:, :, 1:].sum(axis=-2) <= 0).any(axis=(1, 2))):
        yield f"In {channel.name}, a bin has no positive background under {found}. It is set to almost zero."
