"""What a binned search consists of: channels, their processes, and the uncertainties on them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from math import inf

import numpy as np

from heppr.columns import Floats
from heppr.errors import DataError, suggest
from heppr.remember import cached_property


@dataclass(frozen=True, eq=False)
class VariedYields:
    """The yields when a variation is one standard deviation up, and down. One of the two may be missing."""

    up: Floats | None = None
    down: Floats | None = None


def shifts_of(variations: Collection[VariedYields], nominal: Floats) -> Floats:
    """Return the changes from nominal, by variation, side (up, down) and bin. A missing side mirrors the other.

    Examples
    --------
    >>> shifts_of([VariedYields(up=np.array([12.0, 4.0]))], np.array([10.0, 5.0])).tolist()
    [[[2.0, -1.0], [-2.0, 1.0]]]
    """
    sides = [side for varied in variations for side in (varied.up, varied.down)]
    shape = len(variations), 2, len(nominal)
    shifts = np.array([nominal if side is None else side for side in sides]).reshape(shape) - nominal
    is_missing = np.array([side is None for side in sides], bool).reshape(len(variations), 2, 1)
    return np.where(is_missing, -shifts[:, ::-1], shifts)


@dataclass(frozen=True, eq=False)
class Template:
    """One process in one channel: Σw and Σw² in each bin, and Σw under each variation that acts on it."""

    name: str
    yields: Floats
    squares: Floats
    variations: Mapping[str, VariedYields] = field(default_factory=dict)

    @cached_property
    def shifts(self) -> Floats:
        """The `shifts_of` its variations, in their order."""
        return shifts_of(self.variations.values(), self.yields)

    def scaled(self, factor: Floats | float) -> "Template":
        """Return it with every weight multiplied by a factor, or by one for each bin."""
        variations = {
            name: VariedYields(*(None if side is None else side * factor for side in (varied.up, varied.down)))
            for name, varied in self.variations.items()
        }
        return Template(self.name, self.yields * factor, self.squares * factor**2, variations)


@dataclass(frozen=True, eq=False, kw_only=True)
class Channel:
    """The bins of one region. Processes and variations of the same name are the same in every channel."""

    name: str
    signal: Template
    backgrounds: tuple[Template, ...]
    unseen: Floats | None = None
    """Variance to add to the background's Σw², for an entry that a heavy sample might have had in the bin."""
    observed: Floats | None = None
    typical_weights: Floats | None = None
    """Σw²/Σw of the background in a somewhat wider range about each bin, which shows heavy entries that it lacks."""
    clustering: Floats | None = None
    """By how much entries that share events widen each bin's variance beyond that of a Poisson count."""

    def __post_init__(self) -> None:
        _refuse_repeats((template.name for template in self.templates), f"processes of {self.name!r}")
        self._check("the unseen variance", [self.unseen], signed=False)
        self._check("the observed counts", [self.observed], signed=False)
        for template in self.templates:
            varied = [side for pair in template.variations.values() for side in (pair.up, pair.down)]
            self._check(f"the yields of {template.name!r}", [template.yields, *varied], signed=True)
            self._check(f"the Σw² of {template.name!r}", [template.squares], signed=False)

    def _check(self, what: str, arrays: list[Floats | None], *, signed: bool) -> None:
        given, bins = [array for array in arrays if array is not None], len(self.signal.yields)
        if any(array.shape != (bins,) for array in given):
            raise DataError(f"In {self.name!r}, {what} must have one value for each of the {bins} bins.")
        values = np.array(given)
        if not np.isfinite(values).all() or (not signed and (values < 0).any()):
            raise DataError(f"In {self.name!r}, {what} must be finite{'' if signed else ' and not negative'}.")

    @property
    def templates(self) -> tuple[Template, ...]:
        """The signal, then the backgrounds."""
        return (self.signal, *self.backgrounds)

    @property
    def background(self) -> Floats:
        """The summed background in each bin."""
        return sum((template.yields for template in self.backgrounds), np.zeros(len(self.signal.yields)))

    @property
    def variance(self) -> Floats:
        """The statistical variance of the summed background in each bin."""
        unseen = np.zeros(len(self.signal.yields)) if self.unseen is None else self.unseen
        return sum((template.squares for template in self.backgrounds), unseen)

    @property
    def data(self) -> Floats:
        """What an export gives as data: the observed counts, or else the expected background."""
        return self.background if self.observed is None else self.observed


@dataclass(frozen=True)
class LogNormal:
    """A log-normal factor on some processes, in some `channels` or else in all. Those of one name are one parameter.

    The factor is 1 + uncertainty at +1σ, and its inverse at −1σ. A pair gives the relative changes at −1σ and +1σ.
    """

    name: str
    uncertainty: float | tuple[float, float]
    processes: tuple[str, ...]
    channels: tuple[str, ...] = ()

    @property
    def is_even(self) -> bool:
        """Whether one number gives both directions."""
        return not isinstance(self.uncertainty, tuple)

    @property
    def factors(self) -> tuple[float, float]:
        """The factors at −1σ and at +1σ."""
        if isinstance(self.uncertainty, tuple):
            return 1 + self.uncertainty[0], 1 + self.uncertainty[1]
        return 1 / (1 + self.uncertainty), 1 + self.uncertainty

    def scales(self, process: str, channel: str) -> bool:
        """Return whether it acts on a process in a channel."""
        return process in self.processes and (not self.channels or channel in self.channels)


@dataclass(frozen=True, eq=False)
class Model:
    """Channels that share no event, and so are fitted together, with one signal."""

    channels: tuple[Channel, ...]
    normalisations: tuple[LogNormal, ...] = ()
    background_uncertainty: float = 0.0
    """One log-normal factor on all background."""
    free: tuple[str, ...] = ()
    """The backgrounds whose normalisation floats, each with one factor for all channels."""
    simulation_uncertainty: bool = True
    """Whether each bin's summed background has a Gaussian factor for its statistical variance."""

    def __post_init__(self) -> None:
        signals = {channel.signal.name for channel in self.channels}
        if len(signals) > 1:
            raise DataError(f"A model has one signal, and its channels have {sorted(signals)}.")
        _refuse_repeats((channel.name for channel in self.channels), "channels")
        _refuse_repeats([*signals, *self.backgrounds], "processes")
        _refuse_repeats(self.uncertainties, "variations")
        _refuse_repeats(self.free, "free normalisations")
        for name in self.free:
            if name not in self.backgrounds:
                raise DataError(f"{name!r} is no background, and so cannot float.{suggest(name, self.backgrounds)}")
        known = [*signals, *self.backgrounds]
        for factor in self.normalisations:
            for name in factor.processes:
                if name not in known:
                    raise DataError(f"{factor.name!r} acts on {name!r}, which is no process.{suggest(name, known)}")
        for size in (self.background_uncertainty, *(factor.uncertainty for factor in self.normalisations)):
            is_valid = all(-1 < change < inf for change in size) if isinstance(size, tuple) else 0 <= size < inf
            if not is_valid:
                raise DataError(f"The uncertainty of a normalisation is a fraction such as 0.1, not {size}.")
        for channel in self.channels:
            for template in channel.templates:
                acting = (factor.name for factor in self.normalisations if factor.scales(template.name, channel.name))
                _refuse_repeats(acting, f"normalisations of {template.name!r}")

    @property
    def backgrounds(self) -> tuple[str, ...]:
        """The names of the backgrounds of all channels."""
        return tuple(dict.fromkeys(template.name for channel in self.channels for template in channel.backgrounds))

    @cached_property
    def variations(self) -> tuple[str, ...]:
        """The names of the variations that have yields of their own."""
        templates = (template for channel in self.channels for template in channel.templates)
        return tuple(dict.fromkeys(name for template in templates for name in template.variations))

    @property
    def normalisation_names(self) -> tuple[str, ...]:
        """The name of each normalisation's parameter."""
        return tuple(dict.fromkeys(factor.name for factor in self.normalisations))

    @property
    def uncertainties(self) -> tuple[str, ...]:
        """The names of those variations, then of the normalisations."""
        return (*self.variations, *self.normalisation_names)


def _refuse_repeats(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(f"Two {what} are named {name!r}. A fit needs a name for each.")
