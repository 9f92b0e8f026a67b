"""The calls behind the command: run, load, replot and check."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Notice, abridged
from heppr.analysis.refinement import needs_of
from heppr.config import Config, load_config
from heppr.errors import ConfigError, HepprWarning, OutputError
from heppr.fill.histograms import Histograms
from heppr.fill.runners import available_cores
from heppr.version import __version__
from heppr.workflow import folder, store
from heppr.workflow.executors import runner_for
from heppr.workflow.filling import Filler, Inputs, Progress
from heppr.workflow.plan import Plan, plan_of
from heppr.workflow.results import Results

PathLike = str | os.PathLike[str]
Source = PathLike | Mapping[str, Any]

_RESULTS = "results.json"


def run(
    config: Source,
    *,
    output: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Any = None,
    no_plots: bool = False,
    refill: bool = False,
    max_entries: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run a job and write its output folder. Each notice is also a `HepprWarning`.

    Parameters
    ----------
    config
        The path of a YAML file, or the same as a dict, where a sample's ``data`` can replace its ``files``.
    output
        The folder, in place of the configuration's.
    workers
        The number of threads that read, and of processes that draw. Default: all available cores.
    scheduler
        The address of a Dask scheduler to read on.
    executor
        A Dask client or any `concurrent.futures.Executor` to read on.
    no_plots
        Draw no figures.
    refill
        Read the files even if the stored histograms would do.
    max_entries
        Read at most this many entries of each sample. Yields still estimate the whole.
    progress
        Called with what is being done, and the fraction of it that is done.
    """
    for name, value in (("workers", workers), ("max_entries", max_entries)):
        if value is not None and not (value >= 1 and value == int(value)):
            raise ConfigError(f"{name} must be a whole number of at least 1, not {value}.")
    plan = plan_of(load_config(config))
    cores, limit = int(workers or available_cores()), int(max_entries) if max_entries else None
    tell = progress or (lambda stage, fraction: None)
    target = _prepare(plan.config, output, no_plots)
    inputs = Inputs.of(plan)
    reusable = None if refill else _reusable(plan, inputs, target, limit)
    if reusable:
        analysis, histograms = reusable
    else:
        with runner_for(cores, scheduler, executor) as runner:
            analysis = Filler(plan, inputs, runner, workers=cores, max_entries=limit, progress=tell).fill()
        histograms = analysis.histograms
    return _write(Results(analysis, target, reused=bool(reusable)), histograms, no_plots, cores, tell)


def load(output: PathLike) -> Results:
    """Open an output folder. The input files are not needed."""
    target = Path(output).expanduser()
    if target.is_file():
        raise OutputError(f"{target} is a file. Give the output folder, such as {target.parent}.")
    histograms, configuration = _restore(target)
    return Results(_view(plan_of(load_config(configuration)), histograms), target, reused=True)


def replot(
    config: Source, *, output: PathLike | None = None, workers: int | None = None, progress: Progress | None = None
) -> Results:
    """Write the output again from its stored histograms, as the configuration now asks, without the input files."""
    plan = plan_of(load_config(config))
    target = _prepare(plan.config, output, no_plots=False)
    histograms, _ = _restore(target)
    for key in plan.requests:
        if difference := plan.difference(key, histograms.signatures.get(key)):
            what = ", ".join(repr(name) for name in (key.sample, key.score, key.variant, key.detail) if name)
            raise ConfigError(f"The histograms in {target} do not serve for {what}: {difference}. Use heppr run.")
    results = Results(_view(plan, histograms), target, reused=True)
    if not plan.config.all_samples[0].histogram and (coarse := needs_of(results.analysis).parts):
        names = ", ".join(map(repr, coarse))
        message = f"The stored bins of {names} are coarser than these points need. heppr run refines them."
        results.notices.append(Notice("nearest_edge", message))
    return _write(results, histograms, False, workers or available_cores(), progress or (lambda stage, fraction: None))


def _prepare(config: Config, output: PathLike | None, no_plots: bool) -> Path:
    """Return the output folder, having checked what would otherwise fail only after all the reading."""
    target = config.output if output is None else Path(output).expanduser()
    folder.require_own(target, [_RESULTS, store.NAME, "report.html"])
    if not no_plots:
        from heppr.plot.gallery import check_options

        check_options(config)
    return target


def _restore(target: Path) -> tuple[Histograms, dict[str, Any]]:
    with suppress(OSError):
        folder.finish(target)
    return store.restore(target)


def _view(plan: Plan, histograms: Histograms) -> Analysis:
    return Analysis(plan.config, histograms.only(plan.requests, {origin.signature for origin in plan.origins.values()}))


def _reusable(plan: Plan, inputs: Inputs, target: Path, max_entries: int | None) -> tuple[Analysis, Histograms] | None:
    """Return the stored histograms and their analysis, if reading again could give nothing better."""
    try:
        stored, _ = _restore(target)
    except OutputError:
        return None
    if stored.versions.get("heppr") != __version__ or stored.max_entries != max_entries or stored.skipped:
        return None
    if any(plan.difference(key, stored.signatures.get(key)) for key in plan.requests):
        return None
    for origin, stamps in inputs.stamps.items():
        if None in stamps.values() or list(stored.files.get(origin, {}).items()) != list(stamps.items()):
            return None
    analysis = _view(plan, stored)
    if any(not stored.bins[name].has_cuts_at(score.edges) for name, score in plan.scores.items()):
        return None
    return None if needs_of(analysis).scores else (analysis, stored)


def _write(results: Results, histograms: Histograms, no_plots: bool, workers: int, progress: Progress) -> Results:
    from heppr.report import write_reports

    progress("Computing results", 0)
    document = results.document
    with folder.replacing(results.output) as staging:
        (staging / _RESULTS).write_text(json.dumps(document, indent=1, allow_nan=False) + "\n")
        store.save(staging / store.NAME, histograms, document["provenance"]["configuration"])
        figures = []
        if not no_plots:
            from heppr.plot.gallery import draw_all

            progress("Drawing", 0)
            figures = draw_all(results.analysis, staging / "plots", workers, lambda done: progress("Drawing", done))
        write_reports(results.analysis, results.notices, document["provenance"], figures, staging)
    for message in abridged(results.notices):
        warnings.warn(message, HepprWarning, stacklevel=3)
    return results
