"""Filling a job: reuse what is stored, read the rest, and read again whatever turns out too coarse."""

from __future__ import annotations

import logging
import platform
import sys
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import replace
from functools import partial

from heppr import io
from heppr.allocator import return_freed_memory
from heppr.analysis.analysis import Job
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan
from heppr.binning.layout import Layout
from heppr.config import Config
from heppr.digest import digest
from heppr.errors import DataError, InputError
from heppr.fill.fine import Fine
from heppr.fill.pieces import Readers
from heppr.fill.requests import Record, Request
from heppr.fill.runners import Runner
from heppr.gather.passes import follow_up_requests, plan_of, trim_records
from heppr.gather.views import job_of
from heppr.remember import cached_property
from heppr.store import keys
from heppr.store.keys import AxisKey, Key
from heppr.store.records import Records, Stored, bins_record
from heppr.store.store import Store
from heppr.version import __version__
from heppr.workflow.computing import helpers_for_results, needs_of, start_helpers, work_out_fits
from heppr.workflow.data_samples import readings_of
from heppr.workflow.design import refined, remeasured
from heppr.workflow.inputs import Inputs, Skipping, demands_of
from heppr.workflow.journal import Journal
from heppr.workflow.layouts import Layouts
from heppr.workflow.passes import Pass, Task
from heppr.workflow.refusals import check_overlaps, check_size
from heppr.workflow.software import CODE
from heppr.workflow.stored_inputs import read_stored, stored_bins

Progress = Callable[[str, float], None]
"""Told what is being done, and which fraction of it is done."""

_MOST_PASSES = 30
_ENTRIES_KEPT = 96 << 20
_LIBRARIES = ("numpy", "boost_histogram", "uproot", "awkward")

logger = logging.getLogger(__name__)


class Filler:
    """Fills one job. A record is known by its fingerprint, wherever it comes from.

    Parameters
    ----------
    earlier
        The records of the output folder.
    runner
        Called when there is something to read, so that a job which is stored whole needs no cluster.
    """

    def __init__(
        self,
        config: Config,
        earlier: Records,
        journal: Journal,
        runner: Callable[[], Runner],
        *,
        workers: int,
        max_entries: int | None,
        progress: Progress,
    ) -> None:
        self._config, self._earlier, self._journal = config, earlier, journal
        self._runner, self._workers, self._progress = runner, workers, progress
        self._inputs, self._readers = Inputs(config, max_entries), Readers()
        self._helpers = helpers_for_results(workers)
        found = [*earlier.stored.items(), *journal.found]
        self._known = {stored.fingerprint: stored for key, stored in found if stored.fingerprint and key.sample}
        self._current: dict[Key, str] = {}
        self._small_samples: dict[str, Record] = {}
        self._room = _ENTRIES_KEPT
        self.passes = 0

    @cached_property
    def _first_plan(self) -> Plan:
        plan = plan_of(self._config)
        check_size(plan, in_memory=not self._journal.has_folder)
        return plan

    def inputs_digest(self) -> str:
        """Return text that changes with the files and the models. Empty if one of them has no fingerprint."""
        plan = plan_of(self._config, whole=True) if self._first_plan.waiting else self._first_plan
        sources = [
            self._inputs.fingerprint(source) for source in dict.fromkeys(one.source for one in plan.wanted.values())
        ]
        models = [model.fingerprint for model in plan.models.values()]
        return digest(sources, models) if all(models) and all(source.is_reusable for source in sources) else ""

    def fill(self) -> Job:
        """Return the job with sums that reach the promised accuracy."""
        with closing(self._readers), closing(self._helpers):
            # Until the pass begins, the other cores are idle.
            start_helpers(self._config, self._helpers)
            while True:
                try:
                    plan = self._first_plan
                    while plan.waiting:
                        known = self._records(plan, Layouts(plan, self._inputs))
                        plan = plan_of(self._config, Store(self._config, known))
                    return self._refine_until_accurate(plan)
                except Skipping:
                    del self._first_plan
                    logger.info("Going on without the files that could not be read.")

    def _refine_until_accurate(self, plan: Plan) -> Job:
        layouts, refill = Layouts(plan, self._inputs), set[Key]()
        for _ in range(_MOST_PASSES):
            job = job_of(self._config, self._records(plan, layouts, refill))
            self._progress("Computing results", 0)
            needs, count = needs_of(job, self._helpers, is_written=self._journal.has_folder), len(plan.wanted)
            needs = needs if layouts.of else Needs()
            changed = {axis: refined(layout, axis, needs, job.store) for axis, layout in layouts.of.items()}
            if not needs:
                changed |= self._remeasured(plan, layouts, job)
            changed = {axis: layout for axis, layout in changed.items() if layout is not layouts.of[axis]}
            if not changed:
                job.store.apply(follow_up_requests(plan, job))
            if not changed and len(plan.wanted) == count:
                self._small_samples.clear()
                job.store.apply(trim_records(job))
                work_out_fits(job, self._helpers)
                return job
            logger.info("Refining the bins of %s.", ", ".join(str(axis.score) for axis in changed))
            job.store.cache.clear()
            layouts.of |= changed
            refill = needs.refill
            self._note_layouts(layouts, changed)
        names = ", ".join(sorted({str(axis.score) for axis in changed}))
        raise DataError(f"The bins of {names} do not settle. Are the files still being written?")

    def _remeasured(self, plan: Plan, layouts: Layouts, job: Job) -> dict[AxisKey, Layout]:
        found = {}
        for axis in {axis for wanted in plan.wanted.values() if not wanted.shapes for axis in wanted.axes}:
            if axis in layouts.of and Key.of_axis(keys.BINS, axis) in job.records:
                filled, signal = {key.sample for key in layouts.shaping[axis]}, plan.axes[axis].signal
                processes = [process for process in job.processes.simulated if process.samples[0].name in filled]
                signals = [process for process in processes if process.samples[0].name in signal]
                backgrounds = [process for process in processes if process.samples[0].name not in signal]
                found[axis] = remeasured(layouts.of[axis], axis, job.store, list(filter(None, [signals, backgrounds])))
        return found

    def _note_layouts(self, layouts: Layouts, axes: Collection[AxisKey]) -> None:
        for axis in axes:
            self._journal.add(Key.of_axis(keys.LAYOUT, axis), layouts.stored(axis, layouts.of[axis].to_arrays()))

    def _records(self, plan: Plan, layouts: Layouts, refill: Collection[Key] = ()) -> Records:
        """Return a record for each request, having read those that are not known."""
        if missing := layouts.missing(self._earlier, self._journal.found):
            ready = [
                key
                for key, wanted in plan.wanted.items()
                if not wanted.source.histogram and set(wanted.axes) <= layouts.of.keys()
            ]
            known = {
                key for key in ready if self._fingerprint(plan, key, self._with_bins(plan, key, layouts)) in self._known
            }
            self._check(plan, [key for key in plan.wanted if key not in known])
            self._progress("Choosing bins", 0)
            layouts.design(missing, self._runner(), self._readers, self._workers)
            self._note_layouts(layouts, missing)
        requests = {key: self._with_bins(plan, key, layouts) for key in plan.wanted}
        fingerprints = {key: self._fingerprint(plan, key, request) for key, request in requests.items()}
        unread: dict[str, tuple[Key, Request]] = {}
        for key, request in requests.items():
            stored = None if key in refill else self._known.get(fingerprints[key])
            if stored is None and plan.wanted[key].source.histogram:
                self._keep(plan, key, fingerprints[key], read_stored(plan, key, self._inputs))
                self.passes = self.passes or 1
            elif (
                stored is None
                and self._small_samples
                and (entries := self._small_samples.get(self._entries_name(plan, key)))
            ):
                self._keep(plan, key, fingerprints[key], request.finished(request.of_entries(entries)))
            elif lacking := request.lacking(stored.record) if stored else request:
                unread[fingerprints[key]] = key, lacking
        if unread:
            self._read(plan, unread, requests)
        if self._helpers.started:
            # Each helper then reads the sums that it needs, and none has to hold them all.
            self._journal.write()
            return_freed_memory()
        stored_now = {key: self._labelled(plan, key, requests[key], fingerprints[key]) for key in requests}
        records = self._with_provenance(plan, stored_now)
        # What a later pass has replaced need not take memory.
        before, self._current = self._current, self._current | fingerprints
        for text in set(before.values()) - set(self._current.values()):
            del self._known[text]
        self._add_axes(plan, layouts, records)
        return records

    def _with_bins(self, plan: Plan, key: Key, layouts: Layouts) -> Request:
        wanted = plan.wanted[key]
        if wanted.source.histogram:
            return wanted.request
        return wanted.request.laid_out(*(layouts.of[axis] for axis in wanted.axes))

    def _fingerprint(self, plan: Plan, key: Key, request: Request) -> str:
        wanted = plan.wanted[key]
        # A histogram's requests have no expression to tell them apart, and Shifts are labelled for one sample.
        own = (key, [plan.axes[axis].sign for axis in wanted.axes]) if wanted.source.histogram else request.rows and key
        return digest(CODE, request.fingerprint, self._inputs.fingerprint(wanted.source).text, own)

    def _check(self, plan: Plan, unread: Collection[Key]) -> None:
        self._progress("Opening files", 0)
        self._inputs.check(demands_of(plan, unread), self._runner(), self._readers)
        if not self.passes:
            check_overlaps(plan, self._inputs)

    def _read(self, plan: Plan, unread: dict[str, tuple[Key, Request]], requests: dict[Key, Request]) -> None:
        self._check(plan, [key for key, _ in unread.values()])
        positioned = {plan.wanted[key].source for key, request in unread.values() if request.uses_position}
        shares, tasks = {}, dict[str, Task]()
        for text, (key, request) in unread.items():
            source = plan.wanted[key].source
            if source not in shares:
                shares[source] = self._inputs.shares(source, positioned=source in positioned)
            name = digest(
                CODE, key, request.fingerprint, request.working_bins, source.signature, self._inputs.max_entries
            )
            partly = None if request is requests[key] else self._known[text].record

            def finish(record: Record, key: Key = key, text: str = text, partly: Record | None = partly) -> None:
                self._keep_entries(plan, key, tasks[text].request.entries_in(record))
                record = tasks[text].request.finished(record)
                self._keep(plan, key, text, record if partly is None else requests[key].completed(partly, record))

            tasks[text] = Task(
                request, shares[source], name if self._inputs.fingerprint(source).is_resumable else None, finish
            )
        self.passes += 1
        stage = "Reading" if self.passes == 1 else f"Refining bins (pass {self.passes})"
        one_pass = Pass(tasks, self._inputs, self._journal)
        self._inputs.skip(
            one_pass.run(self._runner(), self._readers, self._config.skip_bad_files, partial(self._progress, stage))
        )
        self._inputs.require_unchanged(shares)

    def _entries_name(self, plan: Plan, key: Key) -> str:
        """Return text that is the same for requests which differ only in their bins."""
        return self._fingerprint(plan, key, plan.wanted[key].request)

    def _keep_entries(self, plan: Plan, key: Key, entries: Record | None) -> None:
        """Keep a small sample's entries while there is room, so that finer bins do not take another read."""
        if entries and (size := sum(array.nbytes for array in entries.values())) <= self._room:
            self._room -= size
            self._small_samples[self._entries_name(plan, key)] = entries

    def _keep(self, plan: Plan, key: Key, fingerprint: str, record: Record) -> None:
        source = plan.wanted[key].source
        resumable = self._inputs.fingerprint(source).is_resumable
        self._known[fingerprint] = Stored(
            record, None, fingerprint if resumable else None, self._inputs.entries(source)
        )
        self._journal.add(key, self._known[fingerprint])

    def _labelled(self, plan: Plan, key: Key, request: Request, fingerprint: str) -> Stored:
        wanted, stored = plan.wanted[key], self._known[fingerprint]
        reusable = self._inputs.fingerprint(wanted.source).is_reusable
        record = request.completed(stored.record, None)
        return Stored(record, wanted.signature, fingerprint if reusable else None, stored.entries)

    def _with_provenance(self, plan: Plan, stored: dict[Key, Stored]) -> Records:
        config, inputs = self._config, self._inputs
        incomplete = []
        nominal = [plan.selected(sample) for sample in config.all_samples + config.observed] if inputs.skipped else []
        for selected in [*nominal, *(other for whole in nominal for other in plan.alternatives(whole))]:
            sample, source = selected.sample, selected.source
            if file := next((file for file in inputs.all_files(source) if file.path in inputs.skipped), None):
                if isinstance(sample.sum_of_weights, float | int):
                    raise InputError(
                        f"{inputs.skipped[file.path]} It cannot be skipped, since the typed sum_of_weights "
                        f"of {sample.name!r} includes it. Take that sum from the files, or list only the good ones."
                    )
                # An alternative does not make up for a missing file by its sample's expected_yield.
                is_short = sample.scale or not source.is_limited or (selected.variant.name and not sample.cross_section)
                if is_short and sample.name not in incomplete:
                    incomplete.append(sample.name)
        files = inputs.stamps(dict.fromkeys(wanted.source for wanted in plan.wanted.values()))
        skipped = {io.without_secrets(path): reason for path, reason in inputs.skipped.items()}
        passes, versions = (self.passes, _versions()) if self.passes else (self._earlier.passes, self._earlier.versions)
        readings = readings_of(config)
        return Records(
            stored, files, skipped, incomplete, inputs.max_entries, passes, versions, reads_observed=readings
        )

    def _add_axes(self, plan: Plan, layouts: Layouts, records: Records) -> None:
        fine: dict[AxisKey, list[Key]] = {}
        for key, wanted in plan.wanted.items():
            if isinstance(wanted.request, Fine):
                fine.setdefault(wanted.axes[0], []).append(key)
        for axis, own in fine.items():
            if axis in layouts.of:
                bins = bins_record(layouts.of[axis].axis, (records[key] for key in own))
            else:
                bins = stored_bins({key.sample: records[key] for key in own}, plan.axes[axis].sign)
            records.stored[Key.of_axis(keys.BINS, axis)] = Stored(bins)
        for axis, layout in layouts.of.items():
            stored = layouts.stored(axis, layout.to_arrays())
            reusable = all(records.stored[key].fingerprint for key in layouts.shaping[axis])
            records.stored[Key.of_axis(keys.LAYOUT, axis)] = stored if reusable else replace(stored, fingerprint=None)


def _versions() -> dict[str, str]:
    libraries = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return {"heppr": __version__, "python": platform.python_version()} | libraries
