"""A configuration as requests to the fill engine. Making the plan touches no file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import permutations
from math import nan

from heppr.analysis import keys
from heppr.analysis.analysis import main_scores
from heppr.analysis.samples import processes_of
from heppr.config import Config, Sample, SumOfWeights, WorkingPoint
from heppr.errors import ConfigError, suggest
from heppr.expressions import (
    Expression,
    binary,
    call,
    conjunction,
    expand_aliases,
    names,
    number,
    parse,
    product,
    substitute,
)
from heppr.fill.requests import NOMINAL, TRAIN, Key, Kind, Request
from heppr.metrics.scan import sign_of
from heppr.workflow.origins import Origin

MOST_REQUESTS = 30_000
_FEW_CLASSES = 4


@dataclass(frozen=True)
class Score:
    """What shapes one axis.

    Attributes
    ----------
    signal
        The samples that count as signal. The others that it is filled for are background.
    edges
        Oriented scores that must be edges.
    areas
        Whether its AUC and average precision are reported.
    focused
        Whether it is fine only near its working points, to save memory.
    values
        The only values that it may take, where those are known.
    """

    signal: frozenset[str]
    points: tuple[WorkingPoint, ...] = ()
    sign: float = 1.0
    edges: tuple[float, ...] = ()
    areas: bool = True
    focused: bool = False
    values: tuple[float, ...] = ()


class Formulas:
    """A sample's expressions, with its aliases expanded and a variation's replacements made."""

    def __init__(self, sample: Sample, replacements: Mapping[str, str] | None = None) -> None:
        self.sample = sample
        aliases = {name: parse(text) for name, text in sample.aliases.items()}
        self._aliases = expand_aliases(aliases)
        # In a replacement, a name means its nominal value.
        self._replacements = {
            name: substitute(parse(text), self._aliases) for name, text in (replacements or {}).items()
        }
        if aliases.keys() & self._replacements.keys():
            self._aliases = expand_aliases(
                {name: each for name, each in aliases.items() if name not in self._replacements}
            )
        self.used: set[str] = set()
        """The replaced names that an expression has held."""

    def __call__(self, text: str) -> Expression:
        """Parse and expand an expression."""
        expression = substitute(parse(text), self._aliases)
        self.used |= names(expression) & self._replacements.keys()
        return substitute(expression, self._replacements)

    def request(self, value: Expression, *cuts: str) -> Request:
        """Ask for a value, with the sample's weight and cuts, and any more cuts."""
        weight = product(*(self(text) for text in (self.sample.weight, self.sample.extra_weight) if text))
        return Request(conjunction(*map(self, self.sample.cuts + cuts)), weight, value)


@dataclass
class Plan:
    """Every request with its origin, and every axis.

    A request whose origin is a stored histogram is read from it, and not filled.
    """

    config: Config
    requests: dict[Key, Request] = field(default_factory=dict)
    origins: dict[Key, Origin] = field(default_factory=dict)
    scores: dict[str, Score] = field(default_factory=dict)

    def add(self, key: Key, request: Request, origin: Origin) -> None:
        """Add a request."""
        if len(self.requests) == MOST_REQUESTS:
            raise ConfigError(
                f"This job needs more than the limit of {MOST_REQUESTS:,} histograms and sums. There are some for each "
                "sample, discriminant, variation and versus variable: divide these between configurations."
            )
        self.requests[key], self.origins[key] = request, origin

    def signature(self, key: Key) -> str:
        """Return text that changes with anything that a request's record depends on, but for the files' contents."""
        return " | ".join([self.origins[key].signature, *map(str, vars(self.requests[key]).values())])

    def difference(self, key: Key, stored: str | None) -> str | None:
        """Say in what a request differs from the signature of a stored record, if it does."""
        if stored is None:
            return "nothing is stored under those names"
        parts = [self.origins[key].signature, *map(str, vars(self.requests[key]).values())]
        words = ("files, tree or friends", "cut", "weight", "expression or signal_is", "versus or event_id", "edges")
        for count, word in enumerate(words, 1):
            if not f"{stored} | ".startswith(" | ".join([*parts[:count], ""])):
                return f"they differ in the {word}"
        return None


def plan_of(config: Config) -> Plan:
    """Work out what a configuration needs filled."""
    plan = Plan(config)
    {"binary": _plan_binary, "multiclass": _plan_classes, "regression": _plan_regression}[config.kind](plan)
    _plan_totals(plan)
    _plan_sums_of_weights(plan)
    return plan


def _oriented(thresholds: Iterable[float | None], sign: float) -> tuple[float, ...]:
    return tuple(sign * threshold for threshold in thresholds if threshold is not None)


def _plan_binary(plan: Plan) -> None:
    config = plan.config
    signal = frozenset(sample.name for sample in config.signal)
    for each in config.discriminants:
        points = tuple(point for point in config.working_points if point.discriminant in (None, each.name))
        edges = [*(point.threshold for point in points), *config.plots.exact_edges(each.name)]
        plan.scores[each.name] = Score(
            signal, points, sign_of(each.signal_is), _oriented(edges, sign_of(each.signal_is))
        )

    def scored(formulas: Formulas, *cuts: str) -> Iterator[tuple[str, Request]]:
        sample = formulas.sample
        for each in config.discriminants:
            unused = sample.name in signal and each.signal not in (None, sample.process)
            # Even a signal that no discriminant is judged against has its entries counted.
            if not unused or each.name == counted_by[sample.name]:
                value = number(0) if sample.histogram else formulas(each.expression)
                value = binary("-", number(0), value) if each.signal_is == "low" else value
                yield each.name, formulas.request(value, *cuts)

    counted_by = main_scores(config)
    test = (config.split.test,) if config.split else ()
    used: dict[tuple[str, str], set[str]] = {}
    for sample in config.all_samples:
        origin, formulas = Origin.of(sample, config), Formulas(sample)
        nominal = dict(scored(formulas, *test))
        for score, request in nominal.items():
            plan.add(Key(sample.name, NOMINAL, Kind.SCORE, score), request, origin)
            if config.reference and len(config.discriminants) > 1:
                identity = formulas(config.event_id) if config.event_id else None
                plan.add(Key(sample.name, NOMINAL, Kind.BLOCKS, score), replace(request, second=identity), origin)
            if config.split:
                plan.add(keys.before_split(sample.name, score), formulas.request(request.value), origin)
            for variable in config.versus:
                sliced = replace(request, second=formulas(variable.expression), edges=variable.edges)
                plan.add(Key(sample.name, NOMINAL, Kind.SLICES, score, variable.name), sliced, origin)
        if config.split or sample.train:
            for score, request in scored(formulas, *([config.split.train] if config.split else [])):
                plan.add(Key(sample.name, TRAIN, Kind.SCORE, score), request, origin.for_training(sample))
        for variation in config.variations:
            for direction, replacements in variation.directions.items():
                replaced = {name: text for name, text in replacements.items() if name != "tree"}
                varied, source = Formulas(sample, replaced), replace(origin, other_tree=replacements.get("tree"))
                for score, request in scored(varied, *test):
                    if request != nominal[score] or source != origin:
                        plan.add(
                            Key(sample.name, keys.variant(variation.name, direction), Kind.SCORE, score),
                            request,
                            source,
                        )
                used.setdefault((variation.name, direction), {"tree"}).update(varied.used)
    _check_variations(plan, used)


def _check_variations(plan: Plan, used: dict[tuple[str, str], set[str]]) -> None:
    for variation in plan.config.variations:
        for direction, replacements in variation.directions.items():
            where, variant = f"The variation {variation.name!r} ({direction})", keys.variant(variation.name, direction)
            for name in replacements.keys() - used[variation.name, direction]:
                known = sorted({column for request in plan.requests.values() for column in request.columns})
                raise ConfigError(
                    f"{where} replaces {name!r}, which no cut, weight or discriminant uses.{suggest(name, known)}"
                )
            if not any(key.variant == variant for key in plan.requests):
                raise ConfigError(f"{where} changes no sample.")


def _plan_classes(plan: Plan) -> None:
    config = plan.config
    classes = processes_of(config.classes)
    members = {each.name: frozenset(sample.name for sample in each.samples) for each in classes}
    texts = {each.name: text for each in classes if (text := each.samples[0].score)}
    plan.scores[keys.PREDICTION] = Score(frozenset(), values=tuple(range(len(classes))))
    for name in texts:
        plan.scores[keys.class_score(name)] = Score(members[name])
    edges = _oriented((point.threshold for point in config.working_points), 1)
    for own, other in permutations(texts, 2):
        plan.scores[keys.pair_score(own, other)] = Score(
            members[own], config.working_points, edges=edges, areas=False, focused=len(classes) > _FEW_CLASSES
        )
    for sample in config.classes:
        origin, formulas = Origin.of(sample, config), Formulas(sample)
        scores = {name: formulas(text) for name, text in texts.items()}
        values = {
            keys.PREDICTION: formulas(config.prediction) if config.prediction else call("argmax", *scores.values())
        }
        values |= {keys.class_score(name): score for name, score in scores.items()}
        for own, other in permutations(scores, 2):
            if sample.process in (own, other):
                both = binary("+", *(scores[name] for name in sorted((own, other))))
                values[keys.pair_score(own, other)] = binary("/", scores[own], both)
        for score, value in values.items():
            plan.add(Key(sample.name, NOMINAL, Kind.SCORE, score), formulas.request(value), origin)
        for name, value in scores.items():
            blocks = replace(formulas.request(value), second=formulas(config.event_id) if config.event_id else None)
            plan.add(Key(sample.name, NOMINAL, Kind.BLOCKS, keys.class_score(name)), blocks, origin)


def _plan_regression(plan: Plan) -> None:
    config = plan.config
    assert config.target is not None
    everything = Score(frozenset(sample.name for sample in config.samples), areas=False)
    for sample in config.samples:
        origin, formulas = Origin.of(sample, config), Formulas(sample)
        target = formulas(config.target)
        divisor = call("where", binary("==", target, number(0)), number(nan), target)
        values = {keys.TARGET: target}
        for each in config.predictions:
            prediction, residual = formulas(each.expression), keys.residual(each.name)
            values |= {
                residual: binary("-", prediction, target),
                keys.response(each.name): binary("/", prediction, divisor),
            }
            moments = replace(formulas.request(values[residual]), second=target)
            plan.add(Key(sample.name, NOMINAL, Kind.MOMENTS, residual, each.name), moments, origin)
        for score, value in values.items():
            plan.scores[score], request = everything, formulas.request(value)
            plan.add(Key(sample.name, NOMINAL, Kind.SCORE, score), request, origin)
            if score != keys.TARGET:
                plan.add(Key(sample.name, NOMINAL, Kind.SLICES, score), replace(request, second=target), origin)


def _plan_totals(plan: Plan) -> None:
    """Ask for each sample's totals before the cuts, and for any entries that samples share.

    One discriminant may count events and another jets, so each has totals of its own.
    """
    sharing: dict[tuple[Origin, str], dict[str, Request]] = {}
    counted_by = set(main_scores(plan.config).values()) | {each.name for each in plan.config.discriminants}
    for key, request in list(plan.requests.items()):
        if key.kind is Kind.SCORE and key.variant == NOMINAL and key.score in counted_by:
            plan.add(keys.before_cuts(key.sample, key.score), replace(request, cut=None), plan.origins[key])
            sharing.setdefault((plan.origins[key], key.score), {})[key.sample] = request
    for (origin, score), requests in sharing.items():
        if len(requests) > 1 and not origin.histogram:
            count = reduce(partial(binary, "+"), (_selects(each, requests.values()) for each in requests.values()))
            name, first = next(iter(requests.items()))
            plan.add(keys.shared(name, score), Request(binary(">", count, number(1)), None, first.value), origin)


def _plan_sums_of_weights(plan: Plan) -> None:
    for sample in plan.config.all_samples:
        stored, origin = sample.sum_of_weights, Origin.of(sample, plan.config)
        if not isinstance(stored, SumOfWeights):
            continue
        own_tree = not (stored.tree or stored.histogram)
        if stored.expression is None:
            request = Request(None, None, number(stored.bin or 1))
        else:
            value = Formulas(sample)(stored.expression) if own_tree else parse(stored.expression)
            request = Request(None, value, value)
        if not own_tree:
            origin = replace(origin, other_tree=stored.tree, friends=(), histogram=stored.histogram)
        plan.add(keys.generated(sample.name, own_tree=own_tree), request, origin)


def _selects(request: Request, among: Iterable[Request]) -> Expression:
    """Samples can also be told apart by weights of zero, if their weights differ."""
    differs = request.weight and any(other.weight != request.weight for other in among)
    return conjunction(
        request.cut, binary("!=", request.weight, number(0)) if request.weight and differs else None
    ) or number(1)
