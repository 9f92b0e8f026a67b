"""Fills in names, labels and defaults, and pushes the top-level keys into the samples."""

from fractions import Fraction
from typing import Any, TypeVar

from heppr.config.fields import distinct
from heppr.config.model import SAMPLE_KEYS, Config
from heppr.config.naming import name_of_files, name_of_point
from heppr.config.samples import Sample
from heppr.config.studies import Discriminant, Versus, WorkingPoint

DEFAULT_SIGNAL_EFFICIENCIES = (0.3, 0.5, 0.7, 0.9)

Variable = TypeVar("Variable", Discriminant, Versus)


def resolve(written: Config, listed: set[str]) -> Config:
    """Return the configuration with nothing left to infer. What cannot be inferred stays empty, for the checks.

    Parameters
    ----------
    written
        The configuration as the user wrote it.
    listed
        The top-level keys that were written as lists, and not as one item alone.
    """
    update: dict[str, Any] = {}
    for key in SAMPLE_KEYS:
        samples = getattr(written, key)
        if key == "samples" and written.kind == "regression" and not samples:
            samples = (Sample.model_construct(),)
        role = key.removesuffix("s") if len(samples) == 1 else ""
        update[key] = tuple(
            _inherit(sample, written, sample.name or (key in listed and _name_in_list(sample)) or role)
            for sample in samples
        )
    discriminants = written.discriminants
    if not discriminants and any(sample.histogram for sample in written.all_samples):
        discriminants = (Discriminant.model_construct(name="discriminant"),)
    update |= {
        "discriminants": tuple(map(_named, discriminants)),
        "predictions": tuple(map(_named, written.predictions)),
        "target_label": written.target_label or written.target,
        "working_points": _working_points(written),
        "versus": tuple(_named(_with_edges(versus)) for versus in written.versus),
    }
    moved: dict[str, Any] = {"files": (), "cuts": (), "aliases": {}, "friends": {}} | dict.fromkeys(
        ("data", "tree", "sum_of_weights", "train")
    )
    return written.model_copy(update=update | moved)


def _name_in_list(sample: Sample) -> str:
    return name_of_files(sample.files) if sample.files else (sample.histogram or "").rpartition("/")[2]


def _inherit(sample: Sample, top: Config, name: str) -> Sample:
    inherited = {"tree", "weight", "friends", "train"} - sample.model_fields_set
    if not sample.files and sample.data is None:
        inherited |= {"files", "data"}
    if sample.cross_section and not sample.sum_of_weights:
        inherited.add("sum_of_weights")
    update = {key: getattr(top, key) for key in inherited}
    if top.weight and "weight" not in inherited:
        update["weight"] = sample.weight or "1"
        is_different = "".join(update["weight"].split()) != "".join(top.weight.split())
        update["replaces_weight"] = is_different and sample.cross_section is not None
    return sample.model_copy(
        update=update
        | {
            "name": name,
            "label": sample.label or name,
            "cuts": distinct(top.cuts + sample.cuts),
            "aliases": top.aliases | sample.aliases,
            "luminosity": sample.luminosity or top.luminosity,
        }
    )


def _named(variable: Variable) -> Variable:
    name = variable.name or " ".join(variable.expression.split())
    return variable.model_copy(
        update={"name": name, "expression": variable.expression or name, "label": variable.label or name}
    )


def _working_points(written: Config) -> tuple[WorkingPoint, ...]:
    points = written.working_points
    has_scores = written.kind == "binary" or any(sample.score for sample in written.classes)
    if has_scores and "working_points" not in written.model_fields_set:
        points = tuple(WorkingPoint.model_construct(signal_efficiency=target) for target in DEFAULT_SIGNAL_EFFICIENCIES)
    return tuple(point.model_copy(update={"name": point.name or name_of_point(point)}) for point in points)


def _with_edges(versus: Versus) -> Versus:
    if versus.edges or not versus.bins or not versus.range:
        return versus
    # Exact arithmetic on the decimals as written gives 0.3, where floats give 0.30000000000000004.
    low, high = (Fraction(repr(end)) for end in versus.range)
    edges = tuple(float(low + (high - low) * index / versus.bins) for index in range(versus.bins + 1))
    return versus.model_copy(update={"edges": edges, "bins": None, "range": None})
