"""Answering a configuration from an output folder's sums alone, without reading the inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan
from heppr.analysis.sources import describe
from heppr.config import Config, load_config
from heppr.errors import ConfigError, InputError
from heppr.gather.passes import follow_up_requests, plan_of
from heppr.gather.views import job_of
from heppr.store import keys
from heppr.store.formats import Signatures, may_be_absent, signatures_of
from heppr.store.keys import Key
from heppr.store.records import Records
from heppr.store.store import Store
from heppr.store.variations import filled_variants
from heppr.workflow.data_samples import found_by_spelling, readings_of, with_readings
from heppr.workflow.inputs import Inputs

_WORDS = {
    "value": "expression, model or signal_is",
    "cut": "cut, split or blind",
    "variable": "versus",
    "variable_edges": "edges",
    "identity": "event_id",
}


def stored_job(records: Records, configuration: dict[str, Any]) -> Job:
    """Return the job that an output folder's sums were saved with."""
    return job_of(with_readings(load_config(configuration), records.reads_observed or {}), records)


def with_stored_readings(config: Config, stored: Records) -> Config:
    """Mark the samples that read the observed files, as the run that filled the sums found them."""
    return with_readings(config, found_by_spelling(config) if stored.reads_observed is None else stored.reads_observed)


def records_for_replot(
    config: Config, stored: Records, configuration: dict[str, Any], where: object
) -> tuple[Plan, Records]:
    """Return the plan of a configuration and the records for it. Others are kept as spare, unless they may be blind."""
    pool = stored.spare | stored.stored
    signatures = signatures_of(pool, planned=lambda: _planned_signatures(configuration))
    plan = plan_of(config)
    while True:
        for key in [key for key in plan.wanted if key.kind == keys.LABELS]:
            if key not in pool or pool[key].signature != plan.wanted[key].signature:
                del plan.wanted[key]
        for key in plan.wanted.keys() - pool.keys():
            if may_be_absent(key):
                del plan.wanted[key]
        _require_stored(plan, signatures, where)
        records = replace(stored, stored={key: pool[key] for key in _needed(plan, pool)})
        if not plan.waiting:
            break
        plan = plan_of(config, Store(config, records))
    asked = set(plan.wanted)
    job = job_of(config, records)
    job.store.apply(follow_up_requests(plan, job))
    for key in plan.wanted.keys() - asked:
        if key in pool and pool[key].signature == plan.wanted[key].signature:
            records.stored[key] = pool[key]
    records.reads_observed = readings_of(config)
    is_blind = config.observed or configuration.get("observed")
    return plan, replace(
        records, spare={} if is_blind else {key: pool[key] for key in pool.keys() - records.stored.keys()}
    )


def _planned_signatures(configuration: dict[str, Any]) -> Signatures:
    return {key: asked.signature for key, asked in plan_of(load_config(configuration)).wanted.items()}


def _require_stored(plan: Plan, signatures: Signatures, where: object) -> None:
    if first := next(_differences(plan, signatures), None):
        key, difference = first
        raise ConfigError(f"The histograms in {where} do not serve for {key}: {difference}. Use heppr run.")


def _differences(plan: Plan, signatures: Signatures) -> Iterator[tuple[Key, str]]:
    variants = filled_variants(plan.config)
    rows = {f"variation {str(variant)!r}" for variant in variants}
    for key, wanted in sorted(plan.wanted.items(), key=lambda item: item[0].kind != keys.FINE):
        if key not in signatures:
            yield key, "nothing is stored under those names"
        elif (old := signatures[key]) is not None:
            new = wanted.signature
            for name in (*new, *(rows & old.keys())):
                if old.get(name) != new.get(name):
                    yield key, f"they differ in the {_WORDS.get(name, name)}"
    nominal = {(_subject(key), key.detail) for key in plan.wanted}
    for key, old in signatures.items():
        # A variation that no longer applies to a sample must not be taken from what is stored for it.
        acts = (key.variant in variants and key.kind == keys.HISTOGRAM) or rows & (old or {}).keys()
        has_nominal = (_subject(key), key.detail) in nominal
        if acts and has_nominal and key not in plan.wanted and not key.is_at_found_thresholds:
            yield key, "they differ in what a variation applies to"


def _subject(key: Key) -> tuple[str, keys.Score, str]:
    """Return what a record is of, whatever its kind and variant."""
    return key.sample, key.score, key.region


def _needed(plan: Plan, pool: dict[Key, Any]) -> list[Key]:
    """Return the plan's keys, with the bins of its axes and all that is stored for its variations."""
    variants, subjects = {keys.NOMINAL, *filled_variants(plan.config)}, set(map(_subject, plan.wanted))
    axes = {(axis.score, axis.region) for axis in plan.axes}

    def is_needed(key: Key) -> bool:
        # An empty signature marks what a study has worked out for the whole job while it had the files.
        if key in plan.wanted or (not key.sample and pool[key].signature == {}):
            return True
        if key.variant not in variants or key.is_at_found_thresholds:
            return False
        if not key.sample:
            return (key.score, key.region) in axes
        return bool(key.variant.name) and _subject(key) in subjects

    return list(filter(is_needed, pool))


def _is_same(stored: str | None, now: str) -> bool:
    """Compare two stamps of a file. Those that release 0.2.0 stored lack the inode."""
    return stored in (now, re.sub(r"#\d+", "", now))


def changed_inputs(plan: Plan, records: Records) -> Iterator[Notice]:
    """Say which of the inputs that can be seen from here are not the ones that were read."""
    inputs, changed = Inputs(plan.config), []
    stamps = {name: stamp for files in records.files.values() for name, stamp in files.items()}
    for source in dict.fromkeys(wanted.source for wanted in plan.wanted.values()):
        if source.data is None and not any("://" in pattern for pattern in source.patterns):
            with suppress(InputError):
                now = {describe(file): inputs.stamp(file) for file in inputs.all_files(source)}
                # Where no name is the same, the whole job has been moved.
                if now.keys() & stamps.keys():
                    changed += [name for name, stamp in now.items() if stamp and not _is_same(stamps.get(name), stamp)]
                    changed += [name for name in records.files.get(source.signature, ()) if name not in now]
    if names := [name for name in dict.fromkeys(changed) if name not in records.skipped]:
        message = (
            f"These results are of inputs that have since changed: {listed(names, 3)}. heppr run reads them again."
        )
        yield Notice("inputs_changed", message)
