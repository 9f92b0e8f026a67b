"""Checks that the keys make up one workflow, and hands each study's options what their own checks need."""

from heppr.config.check_variations import check_variations
from heppr.config.fields import show
from heppr.config.model import Config
from heppr.config.options.agreement import check_agreement
from heppr.config.options.classifiers import check_classifiers
from heppr.config.options.discriminants import check_discriminants
from heppr.config.options.fit import BIN_KEYS, FitBins, check_bins, check_fit
from heppr.config.options.models import check_models
from heppr.config.options.optimize import check_optimize
from heppr.config.options.regions import check_regions
from heppr.config.options.reweight import check_reweight
from heppr.config.options.variables import check_variables
from heppr.config.options.versus import check_binned
from heppr.config.options.working_points import check_working_points
from heppr.config.problems import Known, Problems
from heppr.config.samples import SAMPLE_KEYS

_REQUIRED = {
    "binary": ("signal", "discriminants"),
    "multiclass": ("classes",),
    "regression": ("target", "predictions"),
}
_METRICS = {"binary": ("beta", "partial_auc"), "multiclass": ("average_over",), "regression": ()}
_REFUSED_IN_SAMPLES = {
    "binary": ("score",),
    "multiclass": ("group", "parameter"),
    "regression": ("score", "parameter", "alternatives"),
}
_WORDS = {"binary": "with `signal` and `background`", "multiclass": "with `classes`", "regression": "in a regression"}
_FOR_HISTOGRAMS = " Name the score's column. For stored histograms, give each sample as {files: FILE, histogram: NAME}."
_DECIDING = ("signal", "background", "classes", "target", "predictions")


def check_workflow(written: Config, config: Config, problems: Problems) -> None:
    """Record keys that are missing, that have no meaning in the workflow, or that refer to nothing."""
    _check_common(config, problems)
    if not config.given(*_DECIDING):
        message = "Give `signal`, `background` and `discriminants`; or `classes`; or `target` and `predictions`."
        problems.add((), message, _DECIDING)
        return
    _check_keys(written, config, problems)
    if config.kind == "binary":
        _check_binary(config, problems)
    elif config.kind == "multiclass":
        _check_classes(config, problems)
    else:
        problems.require_known(("reference",), config.reference, *_names(config, "predictions", "prediction"))


def _names(config: Config, key: str, what: str) -> Known:
    return Known(dict.fromkeys(item.name for item in getattr(config, key)), what, (key, "expression", "scores"))


def _processes(config: Config, what: str, *keys: str) -> Known:
    return Known(dict.fromkeys(sample.process for _, sample in config.located(*keys)), what, (*keys, "group", "files"))


def _check_common(config: Config, problems: Problems) -> None:
    scores = config.located("discriminants", "predictions")
    check_discriminants(scores, problems)
    check_binned(config.located("versus"), problems)
    meanings = {item.name: {item.expression} for item in config.predictions if item.name}
    meanings |= {item.name: {item.expression, item.name} for item in config.discriminants if item.name}
    check_variables(config.located("variables"), meanings, problems)
    check_regions(config.located("regions"), has_observed=bool(config.observed), problems=problems)
    if config.models:
        samples = config.all_samples + config.observed
        check_models(config.models, set().union(*(sample.aliases | sample.friends for sample in samples)), problems)
    if config.has_training_set:
        for location, score in [*scores, *config.located("classifiers")]:
            if score.folds:
                message = "Give `folds`, or `train` or `split`, not both: each says where the training set is."
                problems.add((*location, "folds"), message)


def _check_keys(written: Config, config: Config, problems: Problems) -> None:
    kind, reason = config.kind, _WORDS[config.kind]
    for key in _REQUIRED[kind]:
        if not getattr(config, key):
            hint = _FOR_HISTOGRAMS if key == "discriminants" else ""
            problems.add((key,), f"The key {key!r} is missing or empty.{hint}", ("histogram", *SAMPLE_KEYS))
    refused = config.keys_refused_in(kind)
    problems.refuse((), written, refused, reason)
    for other, keys in _METRICS.items():
        if other != kind:
            problems.refuse(("metrics",), written.metrics, keys, reason)
    for location, sample in written.located(*(key for key in SAMPLE_KEYS if key not in refused)):
        problems.refuse(location, sample, _REFUSED_IN_SAMPLES[kind], reason)
    if kind == "regression":
        for location, region in written.located("regions"):
            problems.refuse(location, region, ("fit",), reason)
        for location, prediction in written.located("predictions"):
            problems.refuse(location, prediction, ("signal_is", "signal", "group", "parameter", "scan"), reason)


def _check_classification(config: Config, *, processes: Known, backgrounds: Known, problems: Problems) -> None:
    check_variations(config, problems)
    normalised = any(sample.normalised for sample in config.all_samples)
    # Without a background, or with its rate, the keys that need yields are refused whole.
    normalised = normalised or config.has_rates or config.lacks_background
    if config.optimize:
        check_optimize(config.optimize, normalised=normalised, problems=problems)
    _check_bins(config, normalised=normalised, problems=problems)
    has_bins = config.has_fit or bool(config.fit.given(*BIN_KEYS))
    check_fit(config.fit, config.exports, backgrounds=backgrounds, has_bins=has_bins, problems=problems)
    signals = list(dict.fromkeys(sample.process for sample in config.signal))
    check_agreement(config.agreement, signals=signals, has_observed=bool(config.observed), problems=problems)
    if config.reweight:
        check_reweight(config.reweight, processes, problems)


def _check_bins(config: Config, *, normalised: bool, problems: Problems) -> None:
    """Record faulty bins of the fit, bins that no region takes, and a fit without a region to search in."""
    for location, region in config.located("regions"):
        if isinstance(region.fit, FitBins):
            check_bins((*location, "fit"), region.fit, normalised=normalised, problems=problems)
    if config.fit.given(*BIN_KEYS):
        check_bins(("fit",), config.fit, normalised=normalised, problems=problems)
    if any(sample.histogram for sample in config.all_samples):
        problems.refuse(("fit",), config.fit, ("expression",), "for stored histograms")
    searched = [region for region in config.regions if not region.control]
    if config.has_fit and searched and not any(region.fit for region in searched):
        problems.add(("regions",), "The fit needs a region that has neither `control: true` nor `fit: false`.")
    elif config.fit.edges and searched and not any(region.fit is True for region in searched):
        message = "No region takes these bins: each is a control region, or has a `fit` of its own. Remove them."
        problems.add(("fit",), message, ("regions", "control"))


def _check_binary(config: Config, problems: Problems) -> None:
    scores = _names(config, "discriminants", "discriminant")
    signals, backgrounds = (_processes(config, f"{side} process", side) for side in ("signal", "background"))
    processes = _processes(config, "process", "signal", "background")
    _check_classification(config, processes=processes, backgrounds=backgrounds, problems=problems)
    problems.require_known(("reference",), config.reference, *scores)
    for location, discriminant in config.located("discriminants"):
        problems.require_known((*location, "signal"), discriminant.signal, *signals)

    points = config.located("working_points")
    check_working_points(points, scores=scores, signals=signals, backgrounds=backgrounds, problems=problems)
    for location, point in points:
        judged = {score.signal for score in config.discriminants if point.discriminant in (None, score.name)}
        if point.signal in signals.names and judged and judged.isdisjoint((None, point.signal)):
            message = f"No discriminant that this point applies to is judged against {show(point.signal)}."
            problems.add((*location, "signal"), message)

    if not config.models and "models" not in problems.damaged:
        problems.refuse((), config, ("importance",), "without `models`")
    for location, sample in config.located("background"):
        problems.refuse(location, sample, ("parameter",), "for a background")
    has_parameter = any(item.parameter is not None for _, item in config.located("signal", "discriminants"))
    if not has_parameter and problems.damaged.isdisjoint(("parameter", "signal", "discriminants")):
        problems.refuse((), config, ("parameter_label",), "unless a signal or a discriminant has a `parameter`")


def _check_classes(config: Config, problems: Problems) -> None:
    if len(config.classes) < 2:
        problems.add(("classes",), "Give at least two classes.")
    classes = Known(dict.fromkeys(sample.name for sample in config.classes), "class", ("files",))
    _check_classification(config, processes=classes, backgrounds=classes, problems=problems)
    for index, name in enumerate(config.metrics.average_over):
        problems.require_known(("metrics", "average_over", index), name, *classes)
    problems.require_known(("against",), config.against, *classes)

    scores = _names(config, "classifiers", "classifier") if config.classifiers else None
    if scores:
        check_classifiers(config.located("classifiers"), list(classes.names), problems)
        problems.require_known(("reference",), config.reference, *scores)
        problems.refuse((), config, ("prediction",), "beside `classifiers`, each of which has its own")
        for location, sample in config.located("classes"):
            problems.refuse(location, sample, ("score",), "beside `classifiers`, each of which has its `scores`")
    elif "classifiers" not in problems.damaged:
        problems.refuse((), config, ("reference",), "without `classifiers`")
        if not config.prediction or any(sample.score for sample in config.classes):
            message = "Give every class its `score`; or none of them, and `classifiers` or a top-level `prediction`."
            for location, sample in config.located("classes"):
                if not sample.score:
                    problems.add((*location, "score"), message, ("prediction",))

    if any(classifier.has_scores or not classifier.prediction for classifier in config.all_classifiers):
        points = config.located("working_points")
        check_working_points(points, scores=scores, signals=classes, backgrounds=None, problems=problems)
        for location, point in points:
            if config.against and point.signal == config.against:
                problems.add((*location, "signal"), "This is the class under `against`, so it has no working points.")
    elif problems.damaged.isdisjoint(("score", "scores", "folds", "classifiers")):
        reason = "for classes without a `score`"
        problems.refuse((), config, ("working_points", "optimize", "against"), reason)
        problems.refuse(("fit",), config.fit, BIN_KEYS, reason)
        for location, region in config.located("regions"):
            problems.refuse(location, region, ("fit",), reason)
