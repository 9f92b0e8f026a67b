"""Fills in names, labels and defaults, and pushes the top-level keys into the samples."""

import os
import re
from pathlib import PurePosixPath
from typing import Any

from heppr.columns import is_histogram
from heppr.config.fields import distinct
from heppr.config.model import Config
from heppr.config.options.discriminants import Discriminant
from heppr.config.options.variations import resolve_variations
from heppr.config.options.working_points import DEFAULT_SIGNAL_EFFICIENCIES, WorkingPointConfig
from heppr.config.samples import SAMPLE_KEYS, Sample

_SELF_CONTAINED = ("discriminants", "predictions", "working_points", "versus", "variables", "regions")


def resolve(written: Config, listed: set[str]) -> Config:
    """Return the configuration with nothing left to infer. What cannot be inferred stays empty, for the checks.

    Parameters
    ----------
    written
        The configuration as the user wrote it.
    listed
        The top-level keys that were written as lists, and not as one item alone.
    """
    update: dict[str, Any] = {key: _simulated(written, key, key in listed) for key in SAMPLE_KEYS}
    lists = {key: getattr(written, key) for key in _SELF_CONTAINED} | _default_items(written)
    update |= {key: tuple(item.resolved() for item in items) for key, items in lists.items()}
    if written.lacks_background:
        update["versus"] = tuple(variable.model_copy(update={"signal_only": True}) for variable in update["versus"])
    if "variables" not in written.model_fields_set:
        # They stay unset, to become the inputs of any models.
        del update["variables"]
    if "fit" in written.model_fields_set:
        update["fit"] = written.fit.with_edges()
    classes = [sample.name for sample in update["classes"]]
    simulated = [sample for key in SAMPLE_KEYS for sample in update[key]]
    update |= {
        "observed": _observed(written),
        "variations": resolve_variations(written.variations, simulated),
        "classifiers": tuple(classifier.resolved(classes) for classifier in written.classifiers),
        "reweight": written.reweight and written.reweight.resolved(),
        "target_label": written.target_label or written.target,
    }
    # These now stand in the samples.
    update |= {"files": (), "aliases": {}, "friends": {}}
    update |= {"data": None, "tree": None, "sum_of_weights": None, "train": None}
    return written.model_copy(update=update)


def _default_items(written: Config) -> dict[str, Any]:
    items: dict[str, Any] = {}
    if not written.discriminants and any(
        sample.histogram or is_histogram(sample.data) for sample in written.all_samples
    ):
        items["discriminants"] = [Discriminant.model_construct(name="discriminant")]
    has_scores = written.is_classification and not written.has_only_predicted_classes
    if has_scores and "working_points" not in written.model_fields_set:
        items["working_points"] = [
            WorkingPointConfig.model_construct(signal_efficiency=target) for target in DEFAULT_SIGNAL_EFFICIENCIES
        ]
    return items


def _simulated(top: Config, key: str, is_listed: bool) -> tuple[Sample, ...]:
    samples = getattr(top, key)
    if key == "samples" and top.kind == "regression" and not samples:
        samples = (Sample.model_construct(),)
    role = key.removesuffix("s") if len(samples) == 1 else ""
    resolved = []
    for sample in samples:
        derived_name = _name_in_list(sample) if is_listed else ""
        name = sample.name or derived_name or role
        names = {"name": name, "label": sample.label or name}
        resolved.append(sample.model_copy(update=_source(sample, top) | _simulation(sample, top) | names))
    return tuple(resolved)


def _observed(top: Config) -> tuple[Sample, ...]:
    resolved = []
    for sample in top.observed:
        name = sample.name or ("observed" if len(top.observed) == 1 else _name_in_list(sample))
        names = {"name": name, "label": sample.label or "Data"}
        resolved.append(sample.model_copy(update=_source(sample, top) | names))
    return tuple(resolved)


def _name_in_list(sample: Sample) -> str:
    return name_of_files(sample.files) if sample.files else (sample.histogram or "").rpartition("/")[2]


def name_of_files(files: tuple[str, ...]) -> str:
    """Return the stem of a file or the folder of a glob, or nothing if the files suggest different names.

    Examples
    --------
    >>> name_of_files(("mc/ttH.root:Events",)), name_of_files(("mc/tt/*.root",)), name_of_files(("a.root", "b.root"))
    ('ttH', 'tt', '')
    """
    names = {_name_of_file(os.path.expandvars(file)) for file in files}
    return names.pop() if len(names) == 1 else ""


def _name_of_file(file: str) -> str:
    if file.startswith(("http://", "https://")):
        file = file.partition("?")[0]
    file = re.sub(r"(\.[A-Za-z]\w*):(?!\d+/).*", r"\1", file, count=1)
    fixed, *pattern = re.split(r"[*?]", file.replace("\\", "/"), maxsplit=1)
    name = fixed.rpartition("/")[0].rpartition("/")[2] if pattern else PurePosixPath(fixed.removesuffix(".gz")).stem
    return name if name.strip(".~") else ""


def _source(sample: Sample, top: Config) -> dict[str, Any]:
    """Return what every sample inherits: where its entries are, and which are selected."""
    inherited = {"tree", "friends"} - sample.model_fields_set
    if not sample.files and sample.data is None:
        inherited |= {"files", "data"}
    merged = {"cuts": distinct(top.cuts + sample.cuts), "aliases": top.aliases | sample.aliases}
    stored = {"histogram": "histogram"} if is_histogram(sample.data) else {}
    return {key: getattr(top, key) for key in inherited} | merged | stored


def _simulation(sample: Sample, top: Config) -> dict[str, Any]:
    """Return what only simulation inherits: its weight, normalisation and training set."""
    inherited = {"weight", "train"} - sample.model_fields_set
    if sample.cross_section and not sample.sum_of_weights:
        inherited.add("sum_of_weights")
    update = {key: getattr(top, key) for key in inherited}
    if top.weight and "weight" not in inherited:
        update["weight"] = sample.weight or "1"
        is_different = "".join(update["weight"].split()) != "".join(top.weight.split())
        update["replaces_weight"] = is_different and sample.cross_section is not None
    return update | {"luminosity": sample.luminosity or top.luminosity}
