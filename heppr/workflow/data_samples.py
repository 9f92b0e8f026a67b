"""Finding the samples that read the observed files, such as a background that is estimated from the data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from heppr import io
from heppr.analysis.blinding import has_blind_files, hides_any
from heppr.analysis.sources import Source
from heppr.config import Config, Sample, SumOfWeights
from heppr.config.model import IN_MEMORY
from heppr.config.samples import SAMPLE_KEYS
from heppr.errors import ConfigError
from heppr.workflow.inputs import Inputs

Readings = Mapping[str, Sequence[str]]
"""By the name of a sample: the observed samples whose entries it reads."""


def found_in_files(config: Config) -> Readings:
    """Compare the samples' tables with the observed ones, however their names are spelt."""
    if not config.observed:
        return {}
    inputs = Inputs(config)
    observed = [Source.of(sample, config) for sample in config.observed]
    known: dict[Source, list[str]] = {}

    def read_by(source: Source) -> list[str]:
        if source not in known:
            pairs = zip(config.observed, observed, strict=True)
            known[source] = [sample.name for sample, theirs in pairs if _overlap(source, theirs, inputs)]
        return known[source]

    readings = {}
    for sample in config.all_samples:
        source = Source.of(sample, config)
        if names := read_by(source):
            readings[sample.name] = names
        if has_blind_files(config):
            _require_hidable(sample, names, read_by(source.for_training(sample)))
            for (variation, _), alternative in sample.under_alternatives(config.cuts).items():
                _require_no_other_data(sample, variation, set(read_by(Source.of(alternative, config))) - set(names))
    if hides_any(config):
        for sample in with_readings(config, readings).all_samples:
            for version in (sample, *sample.under_alternatives(config.cuts).values()):
                _require_no_sum_over_data(version)
    return readings


def found_by_spelling(config: Config) -> Readings:
    """Compare only the file names as they are written. That is all that can be done without the files."""
    return {
        sample.name: [data.name for data in config.observed if _spellings(sample) & _spellings(data)]
        for sample in config.all_samples
    }


def with_readings(config: Config, readings: Readings) -> Config:
    """Return the configuration in which each sample knows the observed samples that it reads, and if it is data."""
    present = [data.name for data in config.observed]
    read = {
        sample.name: tuple(name for name in present if name in readings.get(sample.name, ()))
        for sample in config.all_samples
    }
    if not any(read.values()):
        return config
    # A table that also holds a signal, or all classes, has simulation and data side by side, and cuts tell them apart.
    mixed = {name for sample in config.signal for name in read[sample.name]}
    mixed |= {name for name in present if all(name in names for names in read.values())}

    def marked(sample: Sample) -> Sample:
        names = read[sample.name]
        return sample.model_copy(update={"reads_observed": names, "is_data": not mixed.issuperset(names)})

    return config.model_copy(update={key: tuple(map(marked, getattr(config, key))) for key in SAMPLE_KEYS})


def readings_of(config: Config) -> dict[str, list[str]]:
    """Return what `with_readings` has marked, to be stored with the sums."""
    return {sample.name: list(sample.reads_observed) for sample in config.all_samples if sample.reads_observed}


def _overlap(source: Source, observed: Source, inputs: Inputs) -> bool:
    if source.histogram != observed.histogram:
        return False
    ours, theirs = (_with_friends(inputs.all_files(one)) for one in (source, observed))
    return bool(io.same_tables(ours, theirs)) if source.histogram else io.share_entries(ours, theirs)


def _with_friends(files: Sequence[io.InputFile]) -> list[io.InputFile]:
    return [*files, *(friend for file in files for _, friend in file.friends)]


def _spellings(sample: Sample) -> set[tuple[str, str | None, str | None]]:
    return {(pattern, sample.tree, sample.histogram) for pattern in sample.files if pattern != IN_MEMORY}


def _require_hidable(sample: Sample, read: Sequence[str], read_for_training: Sequence[str]) -> None:
    if read and sample.histogram:
        raise ConfigError(f"{sample.name!r} is the histogram of {read[0]!r}, which is blind. Give it another one.")
    for name in read_for_training:
        if name not in read:
            raise ConfigError(
                f"The training set of {sample.name!r} reads the entries of {name!r}, which are blind. "
                "Check its `train`."
            )


def _require_no_other_data(sample: Sample, variation: str, read_by_alternative_alone: set[str]) -> None:
    if read_by_alternative_alone:
        raise ConfigError(
            f"The alternative {variation!r} of {sample.name!r} reads the entries of "
            f"{min(read_by_alternative_alone)!r}, which are blind. Check its `files`."
        )


def _require_no_sum_over_data(sample: Sample) -> None:
    stored = sample.sum_of_weights
    if sample.is_data and isinstance(stored, SumOfWeights) and stored.expression and stored.tree in (None, sample.tree):
        raise ConfigError(
            f"The sum_of_weights of {sample.name!r} would count the blind entries of {sample.reads_observed[0]!r}. "
            "Normalise a sample of data with `scale`."
        )
