"""A job's files: which they are, whether they hold what is asked of them, and which of their entries are read."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from heppr import io
from heppr.analysis.plan import Plan
from heppr.analysis.sources import Source, describe
from heppr.config import Config
from heppr.digest import digest
from heppr.errors import BadFileError, ConfigError, InputError
from heppr.expressions import ambiguous_name, readings
from heppr.fill.pieces import Readers, Share, present
from heppr.fill.runners import Runner, Threads
from heppr.remember import cached
from heppr.store.keys import Key

_ASKED_AT_ONCE = 8


class Skipping(Exception):
    """Some files turned out to be bad, and the job is to go on without them."""


@dataclass(frozen=True)
class Demand:
    """What a file must hold, and what it must not.

    Attributes
    ----------
    forbidden
        For each name that would be ambiguous as a branch, the message that says so.
    counted
        Whether its entries are needed even if counting them takes a read.
    """

    columns: frozenset[str]
    forbidden: Mapping[str, str]
    counted: bool = False


def inspect(file: io.InputFile, demand: Demand, readers: Readers, skip: bool) -> int | str | None:
    """Check a file without reading entries. Return their number if that is needed or cheap, or why it is skipped."""
    try:
        with readers.lend(file) as reader:
            reader.between(present(reader, demand.columns), 0, 0)
            for name, message in demand.forbidden.items():
                if reader.has(name):
                    raise ConfigError(f"{reader}: {message}")
            return int(reader.entries) if demand.counted or io.is_splittable(file) else None
    except BadFileError as error:
        if skip:
            return str(error)
        raise


def demands_of(plan: Plan, keys: Iterable[Key]) -> dict[Source, Demand]:
    """Gather what some requests ask of each source."""
    samples = {sample.name: sample for sample in plan.config.all_samples + plan.config.observed}
    columns: dict[Source, set[str]] = {}
    owners: dict[Source, set[str]] = {}
    positioned = set()
    for key in keys:
        wanted = plan.wanted[key]
        if not wanted.source.histogram:
            columns.setdefault(wanted.source, set()).update(wanted.request.columns)
            owners.setdefault(wanted.source, set()).add(key.sample)
            if wanted.request.uses_position:
                positioned.add(wanted.source)
    models = {name: f"{name!r} is both a branch and a model. Give the model another name." for name in plan.models}
    varied = [
        text for variation in plan.config.variations for one in variation.directions.values() for text in one.values()
    ]
    ambiguous: dict[tuple[str, ...], dict[str, str]] = {}
    demands = {}
    for source, names in columns.items():
        own = [samples[name] for name in sorted(owners[source])]
        texts = tuple(
            dict.fromkeys(text for sample in own for text in (*plan.formulas(sample).texts, *sample.aliases.values()))
        )
        if texts not in ambiguous:
            spellings = {spelling: text for text in (*texts, *varied) for spelling in readings(text)}
            ambiguous[texts] = {
                spelling: ambiguous_name(spelling, text) for spelling, text in spellings.items()
            } | models
        scores = {
            name: f"{name!r} is both a branch and a discriminant. Give the discriminant another name."
            for sample in own
            for name in plan.formulas(sample).discriminants_used
        }
        demands[source] = Demand(frozenset(names), ambiguous[texts] | scores, source in positioned)
    return demands


def _state_now(file: io.InputFile) -> str | None:
    stamp = io.remote_stamp(file)
    return stamp and digest(describe(file), stamp)


class Fingerprint(NamedTuple):
    """Text that changes with the entries that are read, and whether it is sure enough to resume and to reuse a run."""

    text: str
    is_resumable: bool
    is_reusable: bool


class Inputs:
    """The files of every source, with stamps that were taken before any was read.

    Attributes
    ----------
    skipped
        By path, why a file is passed over.
    """

    def __init__(self, config: Config, max_entries: int | None = None) -> None:
        self._config, self.max_entries = config, max_entries
        self.skipped: dict[str, str] = {}
        self._entries: dict[io.InputFile, int | None] = {}
        self._inspected: dict[io.InputFile, frozenset[str]] = {}
        self._unrepeatable = uuid4().hex

    @cached
    def _own_files(self, source: Source) -> list[io.InputFile]:
        return source.own_files(self._config.base)

    @cached
    def all_files(self, source: Source) -> list[io.InputFile]:
        """Return a source's files, also those that are skipped."""
        files = self._own_files(source)
        if any(file.tree and not io.has_trees(file) for file in files):
            # A tree that is given for all samples means nothing to those in a format without trees.
            others = [Source.of(sample, self._config) for sample in self._config.all_samples + self._config.observed]
            named = {file.tree for other in others for file in self._own_files(other) if io.has_trees(file)}
            files = [replace(f, tree=None) if f.tree in named and not io.has_trees(f) else f for f in files]
        return source.joined(files, self._config.base)

    def files(self, source: Source) -> list[io.InputFile]:
        """Return those that are read."""
        files = [file for file in self.all_files(source) if file.path not in self.skipped]
        if not files:
            raise InputError(f"No file of a sample could be read. {self.skipped[self.all_files(source)[0].path]}")
        return files

    @cached
    def stamp(self, file: io.InputFile) -> str | None:
        """Return text that changes whenever a file on a disk does."""
        return io.stamp(file)

    @cached
    def state(self, file: io.InputFile) -> str | None:
        """Return a file's name and stamp. For a remote file the stamp is the server's, which is enough to resume."""
        return _state_now(file)

    def require_unchanged(self, sources: Iterable[Source]) -> None:
        """Refuse a file that has been replaced since the run began, since its parts may then be of two versions."""
        files = list({file: None for source in sources for file in self.files(source) if self.state(file)})
        threads = Threads(_ASKED_AT_ONCE if any(io.is_url(file.path) for file in files) else 1)
        for file, state in zip(files, threads.map(_state_now, [(file,) for file in files]), strict=True):
            if state and state != self.state(file):
                raise InputError(f"{describe(file)} changed while it was being read. Run again once it is complete.")

    def fingerprint(self, source: Source) -> Fingerprint:
        """Return the fingerprint of a source's files. It changes when one more file is skipped."""
        return self._fingerprint(source, len(self.skipped))

    @cached
    def _fingerprint(self, source: Source, _skipped: int) -> Fingerprint:
        files = self.files(source)
        states = [self.state(file) or (self._unrepeatable, describe(file)) for file in files]
        limit = self.max_entries if source.is_limited else None
        text = digest(states, source.histogram, limit)
        return Fingerprint(text, all(map(self.state, files)), all(map(self.stamp, files)))

    def check(self, demands: Mapping[Source, Demand], runner: Runner, readers: Readers) -> None:
        """Open every file that is about to be read, so that a missing one or a missing column stops the run early."""
        asked: dict[io.InputFile, Demand] = {}
        for source, demand in demands.items():
            counted = demand.counted or (source.is_limited and self.max_entries is not None)
            for file in self.files(source):
                other = asked.get(file, demand)
                forbidden = demand.forbidden if other is demand else {**demand.forbidden, **other.forbidden}
                asked[file] = Demand(demand.columns | other.columns, forbidden, counted or other.counted)
        asked = {
            file: demand
            for file, demand in asked.items()
            if file not in self._inspected
            or not demand.columns <= self._inspected[file]
            or (demand.counted and self._entries[file] is None)
        }
        calls = [(file, demand, readers, self._config.skip_bad_files) for file, demand in asked.items()]
        bad = {}
        for (file, demand), found in zip(asked.items(), runner.map(inspect, calls), strict=True):
            if isinstance(found, str):
                bad[file.path] = found
            else:
                self._entries[file] = self._entries.get(file) if found is None else found
                self._inspected[file] = self._inspected.get(file, frozenset()) | demand.columns
        self.skip(bad)

    def skip(self, bad: Mapping[str, str]) -> None:
        """Pass over some files from now on, and start again if there are any."""
        if bad:
            self.skipped |= bad
            raise Skipping

    def shares(self, source: Source, *, positioned: bool = False) -> list[Share]:
        """Say what is read of each checked file. A limit on entries takes the same fraction of each."""
        files = self.files(source)
        counts = [self._entries[file] for file in files]
        offsets = list(accumulate((count or 0 for count in counts), initial=0))
        shares = [
            Share(file, entries=count, offset=offset if positioned else 0)
            for file, count, offset in zip(files, counts, offsets, strict=False)
        ]
        if not source.is_limited or self.max_entries is None or offsets[-1] <= self.max_entries:
            return shares
        stops = np.diff([offset * self.max_entries // offsets[-1] for offset in offsets]).tolist()
        if self.max_entries >= len(files):
            for at in (at for at, count in enumerate(counts) if count and not stops[at]):
                stops[int(np.argmax(stops))] -= 1
                stops[at] = 1
        read = sum(count or 0 for count, stop in zip(counts, stops, strict=True) if stop)
        return [
            replace(share, stop=stop, factor=(share.entries or 0) * self.max_entries / (stop * read))
            for share, stop in zip(shares, stops, strict=True)
            if stop
        ]

    def entries(self, source: Source) -> tuple[int, int] | None:
        """With a limit on entries, return how many are read and how many there are."""
        if not source.is_limited or self.max_entries is None or source.histogram:
            return None
        count = self.count(source) or 0
        return min(count, self.max_entries), count

    def count(self, source: Source) -> int | None:
        """Return the number of entries in a source's files, or None if any file has not been counted."""
        counts = [self._entries.get(file) for file in self.files(source)]
        return None if None in counts else sum(filter(None, counts))

    def stamps(self, sources: Collection[Source]) -> dict[str, dict[str, str | None]]:
        """Return, by source, the files that are read and their stamps."""
        return {
            source.signature: {describe(file): self.stamp(file) for file in self.files(source)} for source in sources
        }
