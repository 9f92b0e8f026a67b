"""The calls behind the command: run, load and replot."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, Literal

from heppr.analysis.blinding import hides_any
from heppr.analysis.notices import Notice, abridged
from heppr.config import Config, load_config
from heppr.errors import ConfigError, DataError, OutputError, explaining_calls, warn
from heppr.fill.machine import default_workers
from heppr.gather.views import job_of
from heppr.store import formats
from heppr.store.records import Records
from heppr.workflow import folder
from heppr.workflow.computing import helpers_for_results, needs_of, work_out_fits
from heppr.workflow.data_samples import found_in_files, with_readings
from heppr.workflow.executors import runner_for
from heppr.workflow.filling import Filler, Progress
from heppr.workflow.journal import Journal, discard, has_observed
from heppr.workflow.models import with_models
from heppr.workflow.output import check_output, warn_of_figures, write
from heppr.workflow.receipt import Receipt, job_digest
from heppr.workflow.results import Results
from heppr.workflow.stored import changed_inputs, records_for_replot, stored_job, with_stored_readings

PathLike = str | os.PathLike[str]
ConfigSource = PathLike | Mapping[str, Any]


@explaining_calls
def run(
    config: ConfigSource,
    *,
    output: PathLike | Literal[False] | None = None,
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
        The folder, in place of the configuration's. With False nothing is written, until `Results.write` is called.
    workers
        The number of cores for reading, for the results and for drawing. Default: all that are available,
        as far as the memory allows.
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
    cores, limit = _count(workers, "workers") or default_workers(), _count(max_entries, "max_entries")
    loaded, tell = with_models(load_config(config)), progress or _silently
    target = None if output is False else _folder(output, loaded)
    check_output(loaded, target, plots=False)
    loaded = with_readings(loaded, found_in_files(loaded))
    with ExitStack() as resources:
        if target:
            resources.enter_context(folder.owning(target))
        stored, was_blind = _earlier(None if refill else target)
        earlier = replace(stored, stored=stored.spare | stored.stored)
        journal = Journal(target, fresh=refill, has_observed=bool(loaded.observed))
        runner = cache(lambda: resources.enter_context(runner_for(cores, scheduler, executor)))
        filler = Filler(loaded, earlier, journal, runner, workers=cores, max_entries=limit, progress=tell)
        digest = job_digest(loaded, filler.inputs_digest(), plots=not no_plots, limit=limit) if target else ""
        if target and stored.stored and (receipt := Receipt.of(target, digest)):
            journal.discard()
            warn_of_figures(receipt.shortcomings)
            return _announced(Results(job_of(loaded, stored), target, reused=True, receipt=receipt))
        # Only now, since checking the figures' options imports matplotlib, which an unchanged job does not need.
        check_output(loaded, None, plots=bool(target and not no_plots))
        try:
            job = filler.fill()
            # Sums that this job does not use are kept only if the others show that code and files are still the same.
            if not (filler.passes or journal.found or was_blind or loaded.observed):
                job.records.spare = {key: stored for key, stored in earlier.stored.items() if key not in job.records}
            results = Results(job, target, reused=not filler.passes)
            if target:
                # A file that was skipped may be readable the next time.
                digest = "" if job.records.skipped else digest
                write(results, target, plots=not no_plots, workers=cores, progress=tell, digest=digest)
        except BaseException as error:
            # Sums that turn out to have no meaning will not be asked for again.
            if journal.is_in_a_pass or not isinstance(error, DataError | ConfigError):
                journal.keep()
            raise
        journal.discard()
    return _announced(results)


def load(output: PathLike) -> Results:
    """Open an output folder. The input files are not needed."""
    target = _folder(output)
    if target.is_file():
        raise OutputError(f"{target} is a file. Give the output folder, such as {target.parent}.")
    return Results(stored_job(*_restore(target)), target, reused=True)


@explaining_calls
def replot(
    config: ConfigSource,
    *,
    output: PathLike | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Write the output again from its stored histograms, as the configuration now asks, without the input files."""
    loaded = with_models(load_config(config))
    target = _folder(output, loaded)
    check_output(loaded, target, plots=True)
    with folder.owning(target):
        # First, so that entries which are now blind go even if nothing can be plotted.
        if has_observed(target) and hides_any(loaded):
            discard(target)
        stored, configuration = _restore(target)
        if folder.is_replaced(target, formats.NAME):
            raise OutputError(
                f"{target / formats.NAME} is not the file that heppr wrote there, and may be another job's. "
                "Use heppr run, or put that file into a folder of its own."
            )
        loaded = with_stored_readings(loaded, stored)
        plan, records = records_for_replot(loaded, stored, configuration, target)
        job, remarks = job_of(loaded, records), list(changed_inputs(plan, records))
        cores = workers or default_workers()
        with closing(helpers_for_results(cores)) as helpers:
            coarse = {} if loaded.all_samples[0].histogram else needs_of(job, helpers, is_written=True).parts
            work_out_fits(job, helpers)
        if coarse:
            names = ", ".join(sorted({repr(str(axis.score)) for axis in coarse}))
            message = f"The stored bins of {names} are coarser than these points need. heppr run refines them."
            remarks.append(Notice("nearest_edge", message))
        results = Results(job, target, reused=True, remarks=remarks)
        write(results, target, plots=True, workers=cores, progress=progress or _silently)
    return _announced(results)


def _silently(stage: str, fraction: float) -> None:
    pass


def _count(value: Any, name: str) -> int | None:
    if value is not None and not (isinstance(value, Real) and 1 <= float(value) < 2**63 and value == int(float(value))):
        raise ConfigError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return None if value is None else int(float(value))


def _folder(output: Any, config: Config | None = None) -> Path:
    if output is None and config:
        return config.output
    if not isinstance(output, str | os.PathLike):
        raise ConfigError(f"The output is the path of a folder, not {output!r}.")
    return Path(output).expanduser()


def _restore(target: Path) -> tuple[Records, dict[str, Any]]:
    with suppress(OSError):
        folder.finish(target)
    return formats.restore(target)


def _earlier(target: Path | None) -> tuple[Records, bool]:
    """Return all records that a folder has, and whether they include observed entries."""
    if target:
        with suppress(OutputError):
            records, configuration = _restore(target)
            return records, bool(configuration.get("observed"))
    return Records(), False


def _announced(results: Results) -> Results:
    for message in abridged(results.notices):
        warn(message)
    return results
