"""Checks of the samples: their names, sources, normalisation and training sets."""

from heppr.columns import is_histogram
from heppr.config.check_variations import located_alternatives
from heppr.config.fields import show
from heppr.config.model import Config
from heppr.config.problems import Location, Problems
from heppr.config.samples import INPUT_KEYS, NORMALISATIONS, SAMPLE_KEYS, Alternative, Sample, SumOfWeights

_FOR_SIMULATION = (
    *("extra_weight", *NORMALISATIONS, "luminosity", "sum_of_weights", "train"),
    *("group", "score", "parameter", "histogram", "alternatives"),
)


def check_samples(written: Config, config: Config, problems: Problems) -> None:
    """Record what is missing from the samples, and what they cannot have together."""
    _check_names(config, problems)
    alternatives = [(location, alternative) for location, _, alternative in located_alternatives(written)]
    for location, holder in [*written.levels(), *alternatives]:
        _check_sources(location, holder, problems)
        _check_sum_of_weights((*location, "sum_of_weights"), holder.sum_of_weights, problems)
    for location, sample in config.located(*INPUT_KEYS):
        if not sample.files and sample.data is None:
            problems.add((*location, "files"), "There are no `files`. Give them here or at the top level.", ("data",))
    _check_roles(written, problems)
    _check_parameters(config, problems)
    _check_normalisation(written, config, problems)
    if any(sample.histogram for sample in config.all_samples):
        _check_histograms(written, config, problems)
    else:
        _check_training(written, config, problems)


def _check_names(config: Config, problems: Problems) -> None:
    samples = config.located(*INPUT_KEYS)
    problems.require_unique_names(samples)
    by_name = {sample.name: sample for _, sample in samples}
    signal_groups = {sample.group for sample in config.signal}
    for location, sample in samples:
        if not sample.name:
            message = "No name can be derived for this sample. Give it a `name`."
            problems.add((*location, "name"), message, ("files", "histogram"))
        if not sample.group:
            continue
        if by_name.get(sample.group, sample).group != sample.group:
            message = f"{show(sample.group)} is also the name of a sample outside this group. Rename one of them."
            problems.add((*location, "group"), message, ("name",))
        elif location[0] == "background" and sample.group in signal_groups:
            problems.add((*location, "group"), f"{show(sample.group)} is also a group of signals. Rename one of them.")


def _check_roles(written: Config, problems: Problems) -> None:
    for location, sample in written.located("observed"):
        problems.refuse(location, sample, _FOR_SIMULATION, "for observed data")
    for location, sample in written.located(*SAMPLE_KEYS):
        if "blind" in sample.model_fields_set:
            problems.add((*location, "blind"), "This key has no meaning outside `observed`. Remove it.")


def _check_parameters(config: Config, problems: Problems) -> None:
    first_of_process: dict[str, Sample] = {}
    for location, sample in config.located("signal"):
        first = first_of_process.setdefault(sample.process, sample)
        if sample.group and first.parameter != sample.parameter:
            message = (
                f"Samples {show(first.name)} and {show(sample.name)} are summed as {show(sample.group)}, "
                "so they need the same `parameter`."
            )
            problems.add((*location, "parameter"), message, ("parameter",))


def _check_sources(location: Location, holder: Config | Sample | Alternative, problems: Problems) -> None:
    if holder.data is not None and problems.source:
        problems.add((*location, "data"), "`data` takes arrays, from Python. In a file, give `files`.")
    elif holder.data is not None and holder.files:
        problems.add((*location, "data"), "Give `files` or `data`, not both.")
    trees = [((*location, "friends", name), friend) for name, friend in (holder.friends or {}).items()]
    train = None if isinstance(holder, Alternative) else holder.train
    if train:
        trees += [((*location, "train", "friends", name), friend) for name, friend in train.friends.items()]
    for where, source in [*trees, ((*location, "train"), train)]:
        if source and not source.files and not source.tree:
            problems.add(where, "Give `files`, `tree` or both.", ("files", "tree"))


def _check_sum_of_weights(location: Location, source: float | SumOfWeights | None, problems: Problems) -> None:
    keys = ("tree", "expression", "histogram", "bin")
    forms = (["expression"], ["tree", "expression"], ["histogram", "bin"])
    if isinstance(source, SumOfWeights) and source.given(*keys) not in forms:
        problems.add(location, "Give a number; or `expression`, perhaps with `tree`; or `histogram` and `bin`.", keys)


def _check_normalisation(written: Config, config: Config, problems: Problems) -> None:
    normalised = next((sample for sample in config.all_samples if sample.normalised), None)
    for location, sample in config.located(*SAMPLE_KEYS):
        ways = sample.given(*NORMALISATIONS)
        if len(ways) > 1:
            problems.add((*location, ways[1]), f"`{ways[0]}` already normalises this sample. Keep one of them.")
        elif normalised and not ways and not (config.has_rates and location[0] == "background"):
            message = (
                f"Sample {show(normalised.name)} is normalised, so all must be. Give this one `cross_section`, "
                "`expected_yield` or `scale` (1 if its weights are yields already)."
            )
            problems.add(location, message, NORMALISATIONS)
        if sample.cross_section:
            for key in ("luminosity", "sum_of_weights"):
                if getattr(sample, key) is None:
                    message = f"A cross-section needs `{key}`, in the sample or at the top level."
                    problems.add((*location, "cross_section"), message, (key,))
        elif "cross_section" not in problems.damaged:
            unused = ["sum_of_weights"]
            if sample.luminosity != config.luminosity:
                unused.append("luminosity")
            problems.refuse(location, sample, unused, "without `cross_section`")
    has_cross_section = any(sample.cross_section for sample in config.all_samples)
    if not has_cross_section and problems.damaged.isdisjoint(("cross_section", *SAMPLE_KEYS)):
        problems.refuse((), written, ("sum_of_weights",), "without a sample that has a `cross_section`")


def _check_histograms(written: Config, config: Config, problems: Problems) -> None:
    reason = "for stored histograms"
    if config.kind != "binary":
        for location, sample in written.located(*SAMPLE_KEYS):
            problems.refuse(location, sample, ("histogram",), "without `signal` and `background`")
        return
    mixed = [location for location, sample in config.located(*SAMPLE_KEYS) if not sample.histogram]
    for location in mixed:
        problems.add((*location, "histogram"), "Stored histograms do not mix with trees. Give each a `histogram`.")
    if mixed:
        return
    for_entries = ("tree", "cut", "weight", "aliases", "friends", "train")
    problems.refuse((), written, ("data", *for_entries, *config.keys_needing_entries()), reason)
    for location, variation in written.located("variations"):
        problems.refuse(location, variation, ("up", "down"), reason)
    for location, discriminant in written.located("discriminants"):
        problems.refuse(location, discriminant, ("folds", "scan"), reason)
    for location, sample in written.located(*SAMPLE_KEYS):
        arrays = () if is_histogram(sample.data) else ("data",)
        problems.refuse(location, sample, (*arrays, *for_entries, "extra_weight", "alternatives"), reason)
    if len(config.discriminants) > 1 or config.discriminants[0].expression not in ("", config.discriminants[0].name):
        problems.add(("discriminants",), "Stored histograms hold one discriminant. Give one name and no expression.")


def _check_training(written: Config, config: Config, problems: Problems) -> None:
    if not any(sample.train for sample in config.all_samples):
        return
    if config.split:
        problems.add(("split",), "Give `train` or `split`, not both: each says where the training set is.")
        return
    first_with_cuts: dict[tuple[str, ...], Sample] = {}
    for location, sample in config.located(*SAMPLE_KEYS):
        if not sample.train:
            problems.add((*location, "train"), "Other samples have a training set. Give this one its `train` too.")
        elif sample.train.files and sample.train is written.train:
            other = first_with_cuts.setdefault(sample.cuts, sample)
            if other.files != sample.files:
                message = (
                    f"Samples {show(other.name)} and {show(sample.name)} would have the same training entries. "
                    "Give each its own `train`, or a `cut` that tells them apart."
                )
                problems.add(("train", "files"), message, ("cut",))
