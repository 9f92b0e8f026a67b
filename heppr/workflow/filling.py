"""Reading a plan's files: a look, a pass, and further passes for the scores whose bins turn out too coarse."""

from __future__ import annotations

import logging
import platform
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from heppr import io
from heppr.analysis import keys
from heppr.analysis.analysis import Analysis
from heppr.analysis.refinement import needs_of, point_cuts
from heppr.binning.design import Look
from heppr.errors import BadFileError, DataError, InputError
from heppr.fill.engine import Job, Outcome
from heppr.fill.histograms import Histograms
from heppr.fill.look import look
from heppr.fill.pieces import Share, divide
from heppr.fill.requests import Key, Kind, Layout
from heppr.fill.runners import Runner
from heppr.version import __version__
from heppr.workflow.layout import first_layout, refine
from heppr.workflow.origins import Origin, describe
from heppr.workflow.plan import Plan
from heppr.workflow.stored_inputs import read_stored

Progress = Callable[[str, float], None]
"""Told what is being done, and which fraction of it is done."""

_LOOK = 100_000
_MOST_LOOKED_AT = 30_000_000
_MOST_PASSES = 30
_LIBRARIES = ("numpy", "boost_histogram", "uproot", "awkward")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """A plan's files, with stamps that were taken before any was read."""

    files: dict[Origin, list[io.InputFile]]
    stamps: dict[str, dict[str, str | None]]

    @classmethod
    def of(cls, plan: Plan) -> Inputs:
        """Expand every origin."""
        files = {origin: origin.files(plan.config.base) for origin in dict.fromkeys(plan.origins.values())}
        stamps = {origin.signature: {describe(file): io.stamp(file) for file in each} for origin, each in files.items()}
        return cls(files, stamps)


class Filler:
    """Fills one plan."""

    def __init__(
        self, plan: Plan, inputs: Inputs, runner: Runner, *, workers: int, max_entries: int | None, progress: Progress
    ) -> None:
        self._plan, self._inputs, self._runner = plan, inputs, runner
        self._workers, self._max_entries, self._progress = workers, max_entries, progress
        self._filled = {key: request for key, request in plan.requests.items() if not plan.origins[key].histogram}
        self._skipped: dict[str, str] = {}

    def fill(self) -> Analysis:
        """Return the analysis of histograms that reach the promised accuracy."""
        while (analysis := self._attempt()) is None:
            logger.info("Starting again without the files that failed midway.")
        return analysis

    def _attempt(self) -> Analysis | None:
        """Fill everything, or return None if a file that had already added something turned out to be bad."""
        plan = self._plan
        histograms = Histograms(files=self._inputs.stamps, skipped=self._skipped, max_entries=self._max_entries)
        histograms.signatures = {key: plan.signature(key) for key in plan.requests}
        stored = {key: self._files(origin) for key, origin in plan.origins.items() if origin.histogram}
        if bad := read_stored(plan, stored, histograms):
            self._skipped |= bad
            return None
        shares = self._shares(histograms)
        if shares is None:
            return None
        used = {file.path for files in stored.values() for file in files}
        layout = (
            Layout()
            if any(key.kind is Kind.SCORE for key in stored)
            else first_layout(plan, self._look(shares), self._workers)
        )
        pending = list(self._filled)
        while True:
            histograms.passes += 1
            outcome = self._pass({key: shares[key] for key in pending}, layout, histograms.passes)
            self._skipped |= outcome.bad
            used |= outcome.used
            if used & outcome.bad.keys():
                return None
            shares = {
                key: [share for share in each if share[0].path not in outcome.bad] for key, each in shares.items()
            }
            histograms.take(outcome.records, layout)
            analysis = Analysis(plan.config, histograms)
            needs = needs_of(analysis, settled=plan.scores.keys() - {key.score for key in pending})
            if not (needs.scores and layout.axes):
                self._require_whole_samples()
                histograms.prune(point_cuts(analysis))
                histograms.versions = _versions()
                return analysis
            if histograms.passes == _MOST_PASSES:
                raise DataError(
                    f"The bins of {', '.join(sorted(needs.scores))} do not settle. Are the files still being written?"
                )
            logger.info("Refining the bins of %s.", ", ".join(sorted(needs.scores)))
            del analysis
            refine(plan, layout, histograms, needs)
            pending = [key for key in self._filled if key.score in needs.scores]

    def _require_whole_samples(self) -> None:
        """A sum of weights that was typed in cannot lose a skipped file's part, so yields would come out too low."""
        for sample in self._plan.config.all_samples:
            if isinstance(sample.sum_of_weights, float | int):
                for file in self._inputs.files[Origin.of(sample, self._plan.config)]:
                    if file.path in self._skipped:
                        raise InputError(
                            f"{self._skipped[file.path]} It cannot be skipped, since the typed sum_of_weights "
                            f"of {sample.name!r} includes it. Take that sum from the files, or list only the good ones."
                        )

    def _files(self, origin: Origin) -> list[io.InputFile]:
        files = [file for file in self._inputs.files[origin] if file.path not in self._skipped]
        if not files:
            raise InputError(f"No file of a sample could be read. {self._skipped[self._inputs.files[origin][0].path]}")
        return files

    def _shares(self, histograms: Histograms) -> dict[Key, list[Share]] | None:
        """Say how much each request reads of which files, or return None if counting entries found bad ones."""
        origins = {key: self._plan.origins[key] for key in self._filled}
        whole: dict[Origin, list[Share]] = {
            each: [(file, None) for file in self._files(each)] for each in set(origins.values())
        }
        shares = {key: whole[origin] for key, origin in origins.items()}
        if self._max_entries is None:
            return shares
        limited = {key: origin for key, origin in origins.items() if key.variant != keys.GENERATED}
        files = list(dict.fromkeys(file for origin in limited.values() for file, _ in whole[origin]))
        self._progress("Counting entries", 0)
        answers = self._runner.map(_count, [(file, self._plan.config.skip_bad_files) for file in files])
        counts = {file: count for file, count in zip(files, answers, strict=True) if isinstance(count, int)}
        if len(counts) < len(files):
            self._skipped |= {
                file.path: str(why) for file, why in zip(files, answers, strict=True) if file not in counts
            }
            return None
        for key, origin in limited.items():
            left, shares[key] = self._max_entries, []
            for file, _ in whole[origin]:
                if left > 0:
                    shares[key].append((file, left if left < counts[file] else None))
                    left -= counts[file]
            present = sum(counts[file] for file, _ in whole[origin])
            histograms.entries[key.sample, key.variant] = min(self._max_entries, present), present
        return shares

    def _look(self, shares: Mapping[Key, list[Share]]) -> dict[Key, Look]:
        plan, config = self._plan, self._plan.config
        self._progress("Choosing bins", 0)
        together: dict[Origin, list[Key]] = {}
        for key in self._filled:
            if key.kind is Kind.SCORE:
                together.setdefault(plan.origins[key], []).append(key)
        wanted = max(min(_LOOK, 3 * _LOOK // len(config.all_samples)), _LOOK // 4)
        wanted = min(wanted, _MOST_LOOKED_AT // sum(map(len, together.values())))
        calls = [
            ({key: plan.requests[key] for key in each}, shares[each[0]], wanted, config.skip_bad_files)
            for each in together.values()
        ]
        return {key: found for looks in self._runner.map(look, calls) for key, found in looks.items()}

    def _pass(self, shares: Mapping[Key, list[Share]], layout: Layout, number: int) -> Outcome:
        job = Job({key: self._plan.requests[key] for key in shares}, layout, self._plan.config.skip_bad_files)
        job.check_memory()
        pieces = divide(shares, self._runner.workers)
        stage = "Reading" if number == 1 else f"Refining bins (pass {number})"
        total, finished, lock = sum(piece.size for piece in pieces), 0.0, threading.Lock()

        def done(size: float) -> None:
            nonlocal finished
            with lock:
                finished += size
                self._progress(stage, finished / total)

        self._progress(stage, 0)
        outcome = self._runner.fill(job, pieces, done)
        for key in shares.keys() - outcome.records.keys():
            outcome.records[key] = job.start(key).record()
        return outcome


def _versions() -> dict[str, str]:
    libraries = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return {"heppr": __version__, "python": platform.python_version()} | libraries


def _count(file: io.InputFile, skip: bool) -> int | str:
    """Return a file's number of entries, or why it is skipped."""
    try:
        with io.open_input(file) as reader:
            return int(reader.entries)
    except BadFileError as error:
        if skip:
            return str(error)
        raise
