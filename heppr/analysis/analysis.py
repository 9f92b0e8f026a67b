"""A job's filled sums, and the view of them in each region."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from heppr.analysis.judgement import Judgement
from heppr.analysis.sources import Source
from heppr.analysis.unit import Unit
from heppr.config import Config, Sample
from heppr.errors import DataError
from heppr.fill.labels import LabelCounts
from heppr.metrics.names import NEED_MIX
from heppr.remember import cached_property
from heppr.store import keys
from heppr.store.keys import NOMINAL, TRAIN, AxisKey, Key, Score, Variant
from heppr.store.processes import Process, processes_of, samples_of
from heppr.store.records import Records
from heppr.store.store import Store


class Answering(Protocol):
    """What a job needs of a study. `heppr.studies.Study` has the whole of one."""

    @property
    def judgements(self) -> Callable[[Config, Processes], Sequence[Judgement]]:
        """Gives the scores that it wants judged."""

    def unit_results(self, unit: Unit) -> Mapping[str, Any]:
        """Return its results for a unit."""


class Processes:
    """A configuration's processes by role. `simulated` also holds the classes, or the samples of a regression."""

    def __init__(self, config: Config) -> None:
        self.signal, self.background = processes_of(config.signal), processes_of(config.background)
        self.simulated = self.signal + self.background + processes_of(config.classes + config.samples)


def judgements_of(config: Config, studies: Sequence[Answering], processes: Processes) -> list[Judgement]:
    """Return all that the configuration asks to have judged."""
    return [judgement for study in studies for judgement in study.judgements(config, processes)]


class Job:
    """All of a job's sums, with an `Analysis` for each region. Without regions there is one, whose name is empty.

    It has the `studies` that the configuration asks for. `heppr.gather.views.job_of` makes one.
    """

    def __init__(
        self, config: Config, records: Records, studies: Sequence[Answering], analysis_type: type[Analysis]
    ) -> None:
        self.config, self.records, self.studies = config, records, studies
        self.store, self.processes = Store(config, records), Processes(config)
        self.judgements = judgements_of(config, studies, self.processes)
        self.regions = {name: analysis_type(self, name) for name in [region.name for region in config.regions] or [""]}

    @property
    def main(self) -> Analysis:
        """The first region that is not a control region. One for validation serves only if there is no other."""
        return min(self.regions.values(), key=lambda region: (region.is_control, not region.is_fitted))

    @cached_property
    def partial_note(self) -> str:
        """What every output says if the yields rest on part of the entries, and otherwise nothing."""
        notes = []
        if any(stored.entries and stored.entries[0] < stored.entries[1] for stored in self.records.stored.values()):
            limit = f"at most {self.records.max_entries:,} entries of each sample were read, the first of each file"
            notes.append(f"{limit}. Yields are scaled to the whole sample.")
        if names := self.records.incomplete:
            notes.append(f"files of {', '.join(map(repr, names))} were skipped, so the yields are too low.")
        return "Partial results: " + " Also, ".join(notes) if notes else ""


class Analysis:
    """One region of a job, with its units."""

    unit_type: type[Unit] = Unit

    def __init__(self, job: Job, region: str) -> None:
        self.job, self.region = job, region
        self.config, self.store = job.config, job.store
        self.signal, self.background = job.processes.signal, job.processes.background
        self.processes = job.processes.simulated
        options = next((item for item in job.config.regions if item.name == region), None)
        self.is_control = bool(options and options.control)
        self.is_fitted = options is None or bool(options.fit)
        self.label = options.label if options else ""

    def __reduce__(self) -> tuple[Any, ...]:
        return _region, (self.job, self.region)

    @property
    def is_auxiliary(self) -> bool:
        """Whether it is a control or validation region beside the main one, where a score's merits are a detail."""
        return self.is_control or not (self.is_fitted or self is self.job.main)

    @property
    def normalised(self) -> bool:
        """Whether sums of weights are expected yields."""
        return self.config.all_samples[0].normalised and not self.config.has_rates

    @property
    def has_mix(self) -> bool:
        """Whether signal and background can be added. A number of events and a rate in kHz cannot."""
        return not self.config.has_rates

    def reports(self, metric: str) -> bool:
        """Return whether the metric of that name has a meaning in this job."""
        return self.has_mix or metric not in NEED_MIX

    @property
    def partial(self) -> bool:
        """Whether the yields rest on part of the entries. Every output must then say so."""
        return bool(self.job.partial_note)

    @cached_property
    def units(self) -> dict[Score, Unit]:
        """Each judged score, for all its signals against all its backgrounds.

        A region or a class may well have no entries, and then has no unit. A binary job without regions must have some.
        """
        found = {}
        for judgement in self.job.judgements:
            unit = self.unit_type(self, judgement, judgement.signal, judgement.background)
            weights = (self.store.weight(role, unit.axis) for role in unit.roles.values())
            is_filled = (unit.is_discriminant and not self.region) or min(weights) > 0
            if is_filled and (judgement.is_meaningful is None or judgement.is_meaningful(self)):
                found[judgement.score] = unit
        return found

    @cached_property
    def discriminants(self) -> dict[str, Unit]:
        """The units of a binary job, by name."""
        return {unit.name: unit for unit in self.units.values() if unit.is_discriminant}

    @cached_property
    def hypotheses(self) -> dict[str, list[Unit]]:
        """For each signal process of a binary job, the discriminants that are judged against it."""
        found: dict[str, list[Unit]] = {process.name: [] for process in self.signal}
        for unit in self.discriminants.values():
            parts = list(unit.by_signal.values()) if len(unit.signal) > 1 else [unit]
            for part in parts:
                found[part.signal[0].name].append(part)
        return {name: members for name, members in found.items() if members}

    @cached_property
    def shown(self) -> list[Unit]:
        """The units that tables and figures show: each discriminant for each signal, or each class and pair."""
        own = [member for members in self.hypotheses.values() for member in members]
        return own or [unit for unit in self.units.values() if not unit.is_discriminant]

    def require_weight(
        self, processes: Sequence[Process], axis: AxisKey, role: str, variant: Variant = NOMINAL
    ) -> None:
        """Refuse a class that is empty, or whose weights do not sum to a positive number."""
        store = self.store
        if store.weight(processes, axis, variant) > 0:
            return
        whole, samples = store.counts(processes, axis, variant).summed(), samples_of(processes)
        names = ", ".join(repr(sample.name) for sample in samples)
        where = {NOMINAL: "", TRAIN: " in the training set"}.get(variant, f" in the variation '{variant}'")
        where += f" in the region {self.region!r}" if self.region else ""
        if whole.entries:
            raise DataError(
                f"The weights of {role} ({names}) sum to {whole.weights:g}{where}, and efficiencies need a positive "
                "sum. Check its weight."
            )
        present = store.totals(samples, Key(keys.TOTALS, detail=keys.BEFORE_CUTS)).entries
        own_cuts = any(set(sample.cuts) - set(self.config.cuts) for sample in samples)
        if not (present or own_cuts):
            if skipped := self.job.records.skipped:
                raise DataError(f"No file of {role} ({names}) could be read. {next(iter(skipped.values()))}")
            raise DataError(f"The selection of {role} ({names}) is empty{where}: its files have no entries.")
        cuts = " and ".join(repr(cut) for cut in dict.fromkeys(cut for sample in samples for cut in sample.cuts))
        limit = " Raise --max-entries, or check the cuts." if self.job.records.max_entries else ""
        among = f"none of {present:,.0f} entries" if present else "no entry"
        raise DataError(
            f"The selection of {role} ({names}) is empty{where}: {among} passes {cuts or 'the split'}.{limit}"
            + self._values_left_out(samples)
        )

    def _values_left_out(self, samples: Sequence[Sample]) -> str:
        """Say which labels the entries have that are left out of these samples' files."""
        sources = {Source.of(sample, self.config) for sample in samples}
        sharing = [sample.name for sample in self.config.all_samples if Source.of(sample, self.config) in sources]
        sentences = []
        for key, stored in self.job.records.stored.items():
            if key.kind == keys.LABELS and key.sample in sharing:
                found = LabelCounts.of(stored.record)
                if values := found.sentence():
                    sentences.append(f" Entries {key.detail}: {found.entries:,}.{values}")
        return "".join(sentences)


def _region(job: Job, name: str) -> Analysis:
    return job.regions[name]


def merged(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Join the results of several studies, leaving out what is None."""
    return {key: value for part in parts for key, value in part.items() if value is not None}


def unit_results(unit: Unit) -> dict[str, Any]:
    """Return every study's results for a unit."""
    return merged(study.unit_results(unit) for study in unit.analysis.job.studies)
