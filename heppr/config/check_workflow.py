"""Checks that the keys make up one workflow, and that what they refer to exists."""

from heppr.config.model import SAMPLE_KEYS, Config
from heppr.config.problems import Problems

NORMALISATIONS = ("cross_section", "expected_yield", "scale")

_OWN_KEYS = {
    "binary": (
        *("signal", "background", "discriminants", "reference", "optimize", "versus", "train", "split"),
        *("variations", "exports"),
    ),
    "multiclass": ("classes", "prediction"),
    "regression": ("target", "target_label", "predictions", "samples"),
}
_REQUIRED = {
    "binary": ("signal", "background", "discriminants"),
    "multiclass": ("classes",),
    "regression": ("target", "predictions"),
}
_METRICS = {"binary": ("beta", "partial_auc"), "multiclass": ("average_over",), "regression": ()}
_WORDS = {"binary": "with `signal` and `background`", "multiclass": "with `classes`", "regression": "in a regression"}
_FOR_HISTOGRAMS = " Name the score's column. For stored histograms, give each sample as {files: FILE, histogram: NAME}."
_DECIDING = ("signal", "background", "classes", "target", "predictions")


def check_workflow(written: Config, config: Config, problems: Problems) -> None:
    """Record keys that are missing, that have no meaning in the workflow, or that refer to nothing."""
    problems.require_unique_names(config.located("discriminants", "predictions"))
    for key in ("working_points", "versus", "variations"):
        problems.require_unique_names(config.located(key))
    for location, variable in config.located("discriminants", "predictions", "versus"):
        if not variable.expression:
            problems.add(location, "The key 'expression' is missing.", ("expression", "name"))
    _check_working_points(config, problems)
    _check_studies(config, problems)
    if not config.given(*_DECIDING):
        message = "Give `signal`, `background` and `discriminants`; or `classes`; or `target` and `predictions`."
        problems.add((), message, _DECIDING)
        return
    _check_keys(written, config, problems)
    if config.kind == "binary":
        _check_binary(config, problems)
    elif config.kind == "multiclass":
        _check_classes(config, problems)


def _check_keys(written: Config, config: Config, problems: Problems) -> None:
    kind, reason = config.kind, _WORDS[config.kind]
    for key in _REQUIRED[kind]:
        if not getattr(config, key):
            hint = _FOR_HISTOGRAMS if key == "discriminants" else ""
            problems.add((key,), f"The key {key!r} is missing or empty.{hint}", ("histogram", *SAMPLE_KEYS))
    for other in _OWN_KEYS:
        if other != kind:
            problems.refuse((), written, _OWN_KEYS[other], reason)
            problems.refuse(("metrics",), written.metrics, _METRICS[other], reason)
    refused = {"binary": ("score",), "multiclass": ("train", "group"), "regression": ("train", "score")}[kind]
    for location, sample in written.located(*(key for key in SAMPLE_KEYS if key in _OWN_KEYS[kind])):
        problems.refuse(location, sample, refused, reason)
    if kind == "regression":
        problems.refuse((), written, ("working_points",), reason)
        for location, prediction in written.located("predictions"):
            problems.refuse(location, prediction, ("signal_is", "signal", "group"), reason)


def _check_working_points(config: Config, problems: Problems) -> None:
    targets = ("signal_efficiency", "background_efficiency", "threshold")
    for location, point in config.located("working_points"):
        if len(point.given(*targets)) != 1:
            message = "Give exactly one of `signal_efficiency`, `background_efficiency` and `threshold`."
            problems.add(location, message, targets)
        elif config.kind == "binary" and point.background_efficiency is None:
            problems.refuse(location, point, ("background",), "without `background_efficiency`")


def _check_studies(config: Config, problems: Problems) -> None:
    binning = ("edges", "bins", "range")
    for location, versus in config.located("versus"):
        if versus.given(*binning) != ["edges"]:
            problems.add(location, "Give either `edges`, or `bins` and `range`.", binning)
        elif len(set(versus.edges)) < len(versus.edges):
            problems.add((*location, "range"), "The range is too narrow for this many bins.")
    for location, variation in config.located("variations"):
        if not variation.given("up", "down"):
            problems.add(location, "Give `up`, `down` or both.", ("up", "down"))


def _check_binary(config: Config, problems: Problems) -> None:
    def processes(side: str) -> tuple[list[str], str, tuple[str, ...]]:
        return [sample.process for sample in getattr(config, side)], f"{side} process", (side, "group", "files")

    names = [discriminant.name for discriminant in config.discriminants]
    discriminants = names, "discriminant", ("discriminants", "expression")
    signals, backgrounds = processes("signal"), processes("background")
    problems.require_known(("reference",), config.reference, *discriminants)
    for location, discriminant in config.located("discriminants"):
        problems.require_known((*location, "signal"), discriminant.signal, *signals)
    for location, point in config.located("working_points"):
        problems.require_known((*location, "discriminant"), point.discriminant, *discriminants)
        problems.require_known((*location, "background"), point.background, *backgrounds)

    optimize = config.optimize
    if "pyhf" in config.exports and not (optimize and optimize.categories):
        message = "The pyhf export writes the optimised categories. Add such as `optimize: {categories: 4}`."
        problems.add(("exports", config.exports.index("pyhf")), message, ("optimize", "categories"))
    if optimize and not any(sample.normalised for sample in config.all_samples):
        mend = "Give each sample `cross_section`, `expected_yield` or `scale` (1 if its weights are yields already)"
        rests_on = (*NORMALISATIONS, *SAMPLE_KEYS)
        if optimize.figure_of_merit != "significance_improvement":
            message = f"{optimize.figure_of_merit!r} depends on yields. {mend}, or choose 'significance_improvement'."
            problems.add(("optimize", "figure_of_merit"), message, rests_on)
        elif optimize.categories:
            problems.add(("optimize", "categories"), f"The categories' significance needs yields. {mend}.", rests_on)


def _check_classes(config: Config, problems: Problems) -> None:
    if len(config.classes) < 2:
        problems.add(("classes",), "Give at least two classes.")
    names = [sample.name for sample in config.classes]
    for index, name in enumerate(config.metrics.average_over):
        problems.require_known(("metrics", "average_over", index), name, names, "class", ("files",))
    if config.prediction and not any(sample.score for sample in config.classes):
        if "score" not in problems.damaged:
            problems.refuse((), config, ("working_points",), "for classes without a `score`")
        return
    for location, sample in config.located("classes"):
        if not sample.score:
            message = "Give every class its `score`, or none of them and a top-level `prediction`."
            problems.add((*location, "score"), message, ("prediction",))
    for location, point in config.located("working_points"):
        problems.refuse(location, point, ("background", "discriminant"), _WORDS["multiclass"])
