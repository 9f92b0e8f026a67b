"""The optimised categories as a statistical model, and its exports."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.metrics.categories import Categories
from heppr.metrics.likelihood.model import Channel, Model, Template, Varied
from heppr.store.processes import Process
from heppr.store.variations import variants_of
from heppr.studies.optimize import categories_of, merit_of
from heppr.studies.study import Study
from heppr.studies.variations.results import varied_yields


class FitStudy(Study):
    """The model of each discriminant and signal."""

    question = "What would the search reach?"

    def applies(self, config: Config) -> bool:
        return bool(config.optimize and config.optimize.categories)

    def write(self, job: Job, folder: Path) -> None:
        """Write a workspace for each discriminant and signal that has categories.

        They use the same events, and so cannot be channels of one fit. ``workspace.json`` is the first signal's most
        significant one, and ``workspaces/`` has them all if there are several.
        """
        from heppr.metrics.likelihood.expected import expected
        from heppr.metrics.likelihood.prepare import prepare
        from heppr.studies.fit.workspace import workspace
        from heppr.studies.performance.curves import curves_of

        texts, ranks, curves = {}, {}, curves_of(job) if "pyhf" in job.config.exports else []
        for curve in curves:
            if categories := categories_of(curve.unit):
                name = curve.name + "_partial" * job.main.partial
                prepared = prepare(_model(curve.unit, categories, name))
                found = workspace(prepared, expected(prepared, impacts=False), name)
                texts[curve.name] = json.dumps(found, indent=1, allow_nan=False) + "\n"
                ranks[curve.name] = job.processes.simulated.index(curve.unit.signal[0]), -categories.significance
        if texts:
            (folder / "workspace.json").write_bytes(texts[min(ranks, key=ranks.__getitem__)].encode())
        if texts and len(curves) > 1:
            (folder / "workspaces").mkdir()
            for name, text in texts.items():
                (folder / "workspaces" / f"{name}.json").write_bytes(text.encode())


def _model(unit: Unit, categories: Categories, name: str) -> Model:
    assert unit.config.optimize is not None
    merit = merit_of(unit.config.optimize.model_copy(update={"figure_of_merit": "asimov"}))
    signal, *backgrounds = (_template(unit, categories, each) for each in unit.signal + unit.background)
    unseen = np.maximum(categories.simulation_variances - categories.background.squares, 0)
    channel = Channel(name=name, signal=signal, backgrounds=tuple(backgrounds), unseen=unseen)
    return Model((channel,), (), merit.background_uncertainty, (), merit.includes_simulation)


def _template(unit: Unit, categories: Categories, process: Process) -> Template:
    rising, bounds = slice(None, None, -int(unit.judgement.sign)), categories.bounds
    nominal = unit.counts([process]).merged(bounds)[rising]
    thresholds = np.append(unit.scan.bins.thresholds[bounds[1:-1]], np.nan)
    varied = np.diff(varied_yields(unit, [process], bounds[1:], thresholds), prepend=0)[:, rising]
    pairs: dict[str, dict[str, np.ndarray]] = {}
    for variant, row in zip(variants_of(unit.config), varied[1:], strict=True):
        pairs.setdefault(variant.name, {})[variant.direction] = nominal.weights + (row - varied[0])
    changing = {
        name: pair for name, pair in pairs.items() if any((each != nominal.weights).any() for each in pair.values())
    }
    return Template(
        process.name, nominal.weights, nominal.squares, {name: Varied(**pair) for name, pair in changing.items()}
    )
