"""One model over all regions for each score and signal, and what it expects."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import inf, isnan
from typing import Any

from heppr.analysis.analysis import Job
from heppr.analysis.judgement import Judgement
from heppr.analysis.labels import score_label
from heppr.analysis.region_overlap import overlap_of
from heppr.analysis.trainings import contenders
from heppr.metrics.likelihood.expected import Expected, Impact, expected
from heppr.metrics.likelihood.model import Channel, Model
from heppr.metrics.likelihood.prepare import Prepared, prepare
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.metrics.likelihood.true_counts import misleads
from heppr.remember import cached, cached_property
from heppr.results.file_names import safe_names
from heppr.results.fit.boundaries import bins_of
from heppr.results.fit.channels import RegionBins, free_backgrounds, is_fitted, model_of
from heppr.results.fit.free import LEAST_FACTOR, measured_factors
from heppr.results.performance import finite_threshold
from heppr.store.processes import Process

_UNNAMED_CLASSIFIER = "scores"


@dataclass(frozen=True, eq=False)
class Fit:
    """The search for one signal with one score. `name` is unique and serves in any file system."""

    name: str
    title: str
    judgement: Judgement = field(repr=False)
    signal: Process
    regions: dict[str, RegionBins] = field(repr=False)
    raw: Model = field(repr=False)
    """The sums as they are, which may be negative."""
    labels: dict[str, str] = field(repr=False)
    """Those of the variations."""
    measured: dict[str, float] = field(default_factory=dict)
    """The factors by which the visible data scale the free backgrounds. The model has them already."""

    @property
    def discriminant(self) -> str:
        """The name of its discriminant or classifier."""
        return self.judgement.score.name or _UNNAMED_CLASSIFIER

    @property
    def variables(self) -> list[str]:
        """The expressions that are fitted, if no region has bins of the score."""
        divided = [bins for bins in self.regions.values() if bins.boundaries]
        expressions = [bins.given.expression for bins in divided if bins.given and bins.given.expression]
        return list(dict.fromkeys(expressions)) if len(expressions) == len(divided) else []

    @cached_property
    def model(self) -> Prepared:
        """What is fitted and exported."""
        return prepare(self.raw)

    @cached_property
    def result(self) -> Expected:
        """Its significance, limit and impacts."""
        return expected(self.model)

    @cached_property
    def export_misleads(self) -> bool:
        """Whether its entries share events so much that pyhf and Combine would get other results."""
        return misleads(self.raw, self.result)

    @property
    def is_exportable(self) -> bool:
        """Whether it has background, and signal in a bin with background."""
        return any(channel.signal.yields.any() for channel in self.model.channels)

    @property
    def scaling_note(self) -> str:
        """Say by how much the visible data scale the free backgrounds, or nothing if they do not."""
        factors = ", ".join(
            f"{name} by {factor:.3g}" + (" (the least that is allowed)" if factor == LEAST_FACTOR else "")
            for name, factor in self.measured.items()
        )
        return f"The visible data scale {factors}, and the model starts from there." if factors else ""

    def label_of(self, impact: Impact) -> str:
        """Return the label of a variation, or else the name of the source."""
        return self.labels.get(impact.name, impact.name)

    def as_json(self) -> dict[str, Any]:
        """Return it as ``results.json`` has it."""
        result = self.result
        impacts = {impact.name: {k: v for k, v in vars(impact).items() if k != "name"} for impact in result.impacts}
        return {
            "significance": result.significance,
            "limit": list(result.limit),
            "impacts": impacts,
            "method": result.method,
            "asymptotic": {"significance": result.asymptotic.significance, "limit": list(result.asymptotic.limit)},
            "significance_error": result.significance_error,
            "limit_error": result.limit_error,
            "bins": [
                {
                    "region": region,
                    "expression": bins.given.expression if bins.given else None,
                    "boundaries": [finite_threshold(boundary, self.judgement.sign) for boundary in bins.boundaries],
                    "signal": channel.signal.yields.tolist(),
                    "background": channel.background.tolist(),
                }
                for (region, bins), channel in zip(self.regions.items(), self.raw.channels, strict=True)
            ],
        } | ({"scaled_to_data": self.measured} if self.measured else {})


@cached
def fits_of(job: Job) -> list[Fit]:
    """Return the fits, by signal and then by score. There are none without bins, or if regions overlap."""
    if not job.config.has_fit or overlap_of(job):
        return []
    fitted = list(filter(is_fitted, job.judgements))
    subjects = [
        (judgement, signal) for signal in job.processes.simulated for judgement in fitted if signal in judgement.signal
    ]
    names = safe_names([_title(job, judgement.score.name, signal) for judgement, signal in subjects])
    return [_fit(job, name, *subject) for name, subject in zip(names, subjects, strict=True)]


def by_name(job: Job) -> dict[str, dict[str, Fit]]:
    """Return the fits by discriminant and signal."""
    found: dict[str, dict[str, Fit]] = {}
    for fit in fits_of(job):
        found.setdefault(fit.discriminant, {})[fit.signal.name] = fit
    return found


def is_ranked_by_limit(job: Job) -> bool:
    """Whether the best score is that with the lowest limit, not the highest significance."""
    return job.config.optimize is not None and job.config.optimize.figure_of_merit == "expected_limit"


def contending_fits(job: Job, signal: Process) -> list[Fit]:
    """Return a signal's fits, with one training for each group."""
    members = job.main.hypotheses.get(signal.name, [])
    passed_over = {unit.score for unit in members} - {unit.score for unit in contenders(members)}
    return [fit for fit in fits_of(job) if fit.signal is signal and fit.judgement.score not in passed_over]


def best_fits(job: Job) -> list[Fit]:
    """Return each signal's most significant contender, or under ``expected_limit`` that with the lowest limit."""

    def rank(fit: Fit) -> tuple[list[float], str]:
        # With few events, toys can give several scores the same result. The asymptotic one then decides.
        results = fit.result, fit.result.asymptotic
        values = [result.limit[MEDIAN] if is_ranked_by_limit(job) else -result.significance for result in results]
        return [inf if isnan(value) else value for value in values], fit.name

    groups = (contending_fits(job, signal) for signal in job.processes.simulated)
    return [min(group, key=rank) for group in groups if group]


def _title(job: Job, score: str, signal: Process) -> str:
    if job.config.classes:
        return f"{score} {signal.name} against the rest".lstrip()
    return f"{score} for {signal.name}" if len(job.processes.signal) > 1 else score


def _fit(job: Job, name: str, judgement: Judgement, signal: Process) -> Fit:
    config = job.config
    regions = {region: bins_of(job.regions[region], judgement, signal) for region in config.fitted_regions}
    measured = measured_factors(job, judgement, free_backgrounds(config, signal))
    channels = [_scaled(bins.channel, measured) for bins in regions.values()]
    if not config.regions:
        channels = [replace(channels[0], name=f"{name}_partial" if job.main.partial else name)]
    model = model_of(config, judgement, signal, channels)
    labels = {variation.name: variation.label for variation in config.variations}
    labels |= {
        f"free {process.name}": f"free {process.label}"
        for process in judgement.background
        if process.label != process.name
    }
    title = _title(job, score_label(config, judgement.score.name), signal)
    return Fit(name, title, judgement, signal, regions, model, labels, measured)


def _scaled(channel: Channel, factors: dict[str, float]) -> Channel:
    if not factors:
        return channel
    backgrounds = tuple(template.scaled(factors.get(template.name, 1)) for template in channel.backgrounds)
    if channel.unseen is None:
        return replace(channel, backgrounds=backgrounds)
    # The variance for entries that the simulation may lack is of no one process. It grows as that of all does.
    before, after = (sum(own.squares.sum() for own in group) for group in (channel.backgrounds, backgrounds))
    return replace(channel, backgrounds=backgrounds, unseen=channel.unseen * (after / before if before else 1))
