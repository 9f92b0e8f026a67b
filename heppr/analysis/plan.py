"""A configuration as requests to the fill engine. Each study adds its own, and no input file is touched."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from heppr.analysis.blinding import without_hidden
from heppr.analysis.formulas import Formulas, Value, formulas_of, load_models
from heppr.analysis.judgement import Judgement
from heppr.analysis.sources import Source
from heppr.config import Config, Sample, WorkingPointConfig
from heppr.errors import ConfigError
from heppr.expressions import Expression, conjunction, number, product
from heppr.expressions.candidates import is_best
from heppr.fill.coarse import Histogram
from heppr.fill.fine import Fine
from heppr.fill.requests import Request
from heppr.fill.shifts import Shifts
from heppr.remember import cached_property
from heppr.store import keys
from heppr.store.keys import NOMINAL, TRAIN, AxisKey, Key, Score, Variant, varied
from heppr.store.processes import Process
from heppr.store.store import Store

MOST_REQUESTS = 100_000

R = TypeVar("R", bound=Request)


@dataclass(frozen=True)
class AxisSpec:
    """What the choice of one axis's bins depends on, besides the entries.

    Attributes
    ----------
    signal
        The samples that count as signal. The others that it is filled for are background.
    edges
        Oriented scores that must be edges.
    areas, focused
        As in `Judgement`.
    values
        The only values that it may take, where those are known.
    """

    signal: frozenset[str]
    points: tuple[WorkingPointConfig, ...] = ()
    sign: float = 1.0
    edges: tuple[float, ...] = ()
    areas: bool = True
    focused: bool = False
    values: tuple[float, ...] = ()

    @classmethod
    def of(cls, judgement: Judgement) -> AxisSpec:
        """Return what a judged score needs."""
        signal = frozenset(sample.name for process in judgement.signal for sample in process.samples)
        given = [*(point.threshold for point in judgement.points), *judgement.edges]
        edges = tuple(judgement.sign * edge for edge in given if edge is not None)
        return cls(signal, judgement.points, judgement.sign, edges, judgement.areas, judgement.focused)


@dataclass(frozen=True)
class Wanted:
    """A request, and where its entries are.

    Attributes
    ----------
    axes
        The axes whose bins it is filled in. `Request.laid_out` gets their layouts, in this order.
    shapes
        Whether the bins of the first axis are chosen from a first look at this request's entries, among others.
    """

    request: Request
    source: Source
    axes: tuple[AxisKey, ...] = ()
    shapes: bool = False

    @property
    def signature(self) -> dict[str, str]:
        """A digest of each thing that the configuration says of it."""
        return {"files, tree or friends": self.source.signature} | self.request.signature | self.request.rows


@dataclass(frozen=True)
class Selected:
    """A sample's entries in one region and variant: where they are, and their cuts and weight.

    Attributes
    ----------
    split
        The cut for the test or the training set, if there is one.
    veto
        A further cut, such as that for the visible entries. A variation changes it as it does the others.
    factor
        A further factor on the weight.
    not_hidden
        For a sample that reads the observed files, the cut against their hidden entries. No variation changes it.
    event_id
        The configuration's, if it has one.
    best_candidate, candidate_cuts
        What ranks an event's entries, and the cuts that they must pass to compete. Those are the top-level ones alone:
        a sample's own cut may be a truth label, which no choice in the data could know.
    """

    sample: Sample
    source: Source
    formulas: Formulas
    cuts: tuple[str, ...]
    region: str = ""
    split: tuple[str, ...] = ()
    variant: Variant = NOMINAL
    veto: Value | None = None
    factor: Value | None = None
    not_hidden: Expression | None = None
    event_id: str | None = None
    best_candidate: str | None = None
    candidate_cuts: tuple[str, ...] = ()

    @property
    def identity(self) -> Expression | None:
        """What entries of one event have in common. None if an event is known only by its place in its file."""
        return self.formulas(self.event_id) if self.event_id else None

    @property
    def is_best(self) -> Expression | None:
        """The test that an entry is its event's best candidate, if one is chosen."""
        if not self.best_candidate:
            return None
        among = conjunction(*map(self.formulas, self.candidate_cuts))
        return is_best(self.formulas(self.best_candidate), among=among, event_id=self.identity)

    @cached_property
    def cut(self) -> Expression | None:
        """All its cuts."""
        veto = self.veto(self.formulas) if self.veto else None
        return conjunction(*map(self.formulas, self.cuts + self.split), self.is_best, veto, self.not_hidden)

    @cached_property
    def weight(self) -> Expression | None:
        """All factors of its weight."""
        own = [self.formulas(text) for text in (self.sample.weight, self.sample.extra_weight) if text]
        return product(*own, self.factor(self.formulas) if self.factor else None)

    def request(self, kind: type[R], value: Value, **more: Any) -> R:
        """Return a request of some `kind` for a `value` of these entries, with their cut and weight.

        `more` are the other fields of that kind. A stored histogram has no expression, so its value is a dummy.
        """
        found = number(0) if self.sample.histogram else value(self.formulas)
        return kind(cut=self.cut, weight=self.weight, value=found, sample=self.sample.name, **more)

    def key(self, kind: str, score: Score, detail: str = "") -> Key:
        """Name a request for these entries."""
        return Key(kind, self.sample.name, score, self.region, self.variant, detail)


@dataclass
class Plan:
    """Every request with its source, and every axis.

    Attributes
    ----------
    known
        The sums of an earlier plan that was `waiting`.
    waiting
        Set by a study that needs its requests filled before anything else can be planned.
    factors
        By sample, a factor on the weight that such a study has worked out.
    counted
        By sample, the scores whose entries are counted and normalised.
    """

    config: Config
    judgements: Sequence[Judgement]
    known: Store | None = None
    waiting: bool = False
    factors: dict[str, Value] = field(default_factory=dict)
    wanted: dict[Key, Wanted] = field(default_factory=dict)
    axes: dict[AxisKey, AxisSpec] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.models = load_models(self.config)
        self.counted: dict[str, dict[Score, Value]] = {sample.name: {} for sample in self.config.all_samples}
        self._formulas: dict[tuple[tuple[str, str], ...], Formulas] = {}
        self._selected: dict[tuple[str, str], Selected] = {}
        self._varied: dict[int, tuple[Selected, list[Selected]]] = {}

    @property
    def regions(self) -> list[str]:
        """The names of the regions. A job without any has one without a name."""
        return [region.name for region in self.config.regions] or [""]

    def formulas(self, sample: Sample) -> Formulas:
        """Return a sample's nominal formulas."""
        key = tuple(sample.aliases.items())
        if key not in self._formulas:
            self._formulas[key] = formulas_of(self.config, sample.aliases, self.models)
        return self._formulas[key]

    def selected(self, sample: Sample, region: str = "") -> Selected:
        """Return a sample's nominal entries in a region or, without one, before any region's cut."""
        if (sample.name, region) not in self._selected:
            config, source = self.config, Source.of(sample, self.config)
            cuts = sample.cuts + next((item.cuts for item in config.regions if item.name == region), ())
            split = (config.split.test,) if config.split and not config.is_observed(sample) else ()
            factor = self.factors.get(sample.name)
            not_hidden = without_hidden(config, sample, self.formulas) if sample.reads_observed else None
            found = Selected(
                sample,
                source,
                self.formulas(sample),
                cuts,
                region,
                split,
                factor=factor,
                not_hidden=not_hidden,
                event_id=config.event_id,
                best_candidate=config.best_candidate,
                candidate_cuts=config.cuts,
            )
            self._selected[sample.name, region] = found
        return self._selected[sample.name, region]

    def each(self, processes: Iterable[Process]) -> Iterator[Selected]:
        """Yield the nominal entries of each sample in each region."""
        return (
            self.selected(one, region) for process in processes for one in process.samples for region in self.regions
        )

    def judged(self) -> Iterator[tuple[Judgement, Selected, AxisKey]]:
        """Yield, for each score, region and sample: the score's judgement, the sample's entries, and their axis."""
        for judgement in self.judgements:
            for selected in self.each(judgement.processes):
                yield judgement, selected, AxisKey(judgement.score, selected.region)

    def training(self, selected: Selected) -> Selected | None:
        """Return the training set's entries, if there is one."""
        if not (self.config.split or selected.sample.train):
            return None
        split = (self.config.split.train,) if self.config.split else ()
        return replace(selected, source=selected.source.for_training(selected.sample), split=split, variant=TRAIN)

    def variants(self, selected: Selected) -> list[Selected]:
        """Return the entries under each direction of each variation that applies to the sample in its region."""
        if id(selected) not in self._varied:
            found, alternatives = [], self.alternatives(selected)
            for variation in self.config.variations:
                if variation.applies_to(selected.sample) and variation.acts_in(selected.region):
                    if variation.is_of_alternatives:
                        found += [other for other in alternatives if other.variant.name == variation.name]
                    for direction, replacements in variation.directions.items():
                        variant = varied(variation.name, variation.filled_as(direction))
                        found.append(_under(selected, variant, replacements))
            self._varied[id(selected)] = selected, found
        return self._varied[id(selected)][1]

    def alternatives(self, selected: Selected) -> list[Selected]:
        """Return the same selection of the entries that stand in for a sample, under each of its alternatives."""
        config, further_cuts = self.config, selected.cuts[len(selected.sample.cuts) :]
        return [
            replace(
                selected,
                sample=sample,
                source=Source.of(sample, config),
                formulas=self.formulas(sample),
                cuts=sample.cuts + further_cuts,
                variant=varied(name, direction),
                not_hidden=without_hidden(config, sample, self.formulas) if sample.reads_observed else None,
            )
            for (name, direction), sample in selected.sample.under_alternatives(config.cuts).items()
        ]

    def add(self, key: Key, request: Request, source: Source, *axes: AxisKey, shapes: bool = False) -> None:
        """Ask for a request to be filled from the entries of `source`, and stored under `key`.

        A request that bins a score names the `axes` whose bins it uses. With `shapes`, its entries help to choose the
        bins of the first one, as those of a `Fine` histogram always do.
        """
        if len(self.wanted) >= MOST_REQUESTS:
            raise ConfigError(
                f"This job needs more than the limit of {MOST_REQUESTS:,} histograms and sums. There are some for each "
                "sample, score, region, versus variable and variation that moves entries: divide these between "
                "configurations."
            )
        self.wanted[key] = Wanted(request, source, axes, shapes or isinstance(request, Fine))

    def add_variations(
        self,
        selected: Selected,
        key: Key,
        ask: Callable[[Selected], Histogram],
        *axes: AxisKey,
        only: Collection[Variant] = (),
    ) -> None:
        """Add the variations of a histogram: all that only change weights as one request, and the others singly."""
        nominal, weights = ask(selected), {}
        for changed in self.variants(selected):
            if only and changed.variant not in only:
                continue
            request = ask(changed)
            # An alternative has a normalisation of its own, even if it has the same entries.
            is_alternative = changed.sample is not selected.sample
            is_moved = (request.cut, request.value, changed.source) != (nominal.cut, nominal.value, selected.source)
            if is_alternative or is_moved:
                self.add(key._replace(kind=keys.HISTOGRAM, variant=changed.variant), request, changed.source, *axes)
            elif request.weight != nominal.weight:
                weights[changed.variant[1:]] = request.weight
        if weights:
            shifts = nominal.like(Shifts, edges=nominal.edges, names=tuple(weights), varied=tuple(weights.values()))
            self.add(key._replace(kind=keys.SHIFTS), shifts, selected.source, *axes)


def _under(selected: Selected, variant: Variant, replacements: Mapping[str, str]) -> Selected:
    formulas = selected.formulas.varied({name: text for name, text in replacements.items() if name != "tree"})
    tree = replacements.get("tree")
    source = replace(selected.source, varied_tree=tree) if tree not in (None, selected.source.tree) else selected.source
    return replace(selected, formulas=formulas, source=source, variant=variant)
