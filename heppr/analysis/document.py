"""The results as the plain data of ``results.json``."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from math import isfinite
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.groups import Group, group_bands
from heppr.analysis.multiclass import Multiclass
from heppr.analysis.performance import Performance
from heppr.analysis.regression import Regression, Spread
from heppr.analysis.samples import Tally
from heppr.analysis.versus import Versus
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.names import CURVE_METRICS, CUT_METRICS, read_auc, read_kappa, read_rae
from heppr.metrics.points import WorkingPoint
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import asimov

Document = dict[str, Any]

_GROUP_EFFICIENCIES = np.linspace(0.05, 1, 20).round(2)


def strict(value: Any) -> Any:
    """Turn results into what strict JSON holds: whatever is undefined or unbounded becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        return strict(value.tolist())
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, Band):
        return [strict(value[position]) for position in range(len(value))]
    if is_dataclass(value):
        return {each.name: strict(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {key: strict(item) for key, item in value.items()}
    return [strict(item) for item in value] if isinstance(value, list | tuple) else value


def document_of(analysis: Analysis) -> Document:
    """Return every number of the results."""
    samples = analysis.samples
    document: Document = {"partial": analysis.partial, "normalised": analysis.normalised}
    document["samples"] = {
        sample.name: _tally(samples.after_cuts([sample]))
        | {"process": sample.process, "factor": samples.factor(sample)}
        for sample in analysis.config.all_samples
    }
    document["processes"] = {
        process.name: _tally(samples.after_cuts(process.samples))
        | {"before_cuts": _tally(samples.before_cuts(process.samples))}
        for process in analysis.processes
    }
    if analysis.discriminants:
        document["discriminants"] = {name: _discriminant(each) for name, each in analysis.discriminants.items()}
    if groups := analysis.groups:
        document["groups"] = [_group(each) for each in groups]
    if analysis.multiclass:
        document["multiclass"] = _multiclass(analysis.multiclass)
    if analysis.regression:
        document["regression"] = {name: _regression(each) for name, each in analysis.regression.items()}
    return strict(document)


def _tally(tally: Tally) -> Document:
    return {
        "entries": int(tally.entries) if isfinite(tally.entries) else None,
        "effective_entries": tally.effective_entries,
        "negative_share": tally.negative_share,
        "yield": tally.expected.value,
    }


def _threshold(threshold: float, scan: CutScan) -> float:
    """JSON has no infinity. At the signal's end the largest float selects the same entries; the other is unbounded."""
    return scan.sign * min(scan.sign * threshold, sys.float_info.max) + 0.0


def _point(performance: Performance, point: WorkingPoint) -> Document:
    beta, tallies = performance.samples.config.metrics.beta, performance.tallies(point)
    return {
        "threshold": _threshold(point.threshold, performance.scan),
        "confusion_matrix": point.confusion_matrix,
        "yields": {name: tally.expected for name, tally in tallies.items()},
        "processes": {name: _tally(tally) for name, tally in tallies.items()},
        "low_statistics": point.low_statistics,
    } | {metric.name: point.estimate(metric.name, beta=beta) for metric in CUT_METRICS}


def _points(performance: Performance) -> list[Document]:
    return [{"name": each.name} | _point(performance, each.point) for each in performance.points]


def _discriminant(judged: Judged) -> Document:
    scan, config = judged.scan, judged.samples.config
    document: Document = {metric.name: vars(scan.estimate(metric.name)).copy() for metric in CURVE_METRICS}
    document["auc"] |= {"binning_error": scan.binning_error, "p_value": scan.auc_p_value, "reading": read_auc(scan.auc)}
    if judged.partial_auc:
        document["partial_auc"] = vars(judged.partial_auc) | {"range": config.metrics.partial_auc}
    most = scan.max_significance_improvement
    document |= {
        "signal_is": scan.signal_is,
        "signal_yield": scan.signal.total,
        "background_yield": scan.background.total,
        "separation": judged.separation.value,
        "separation_floor": judged.separation.floor,
        "max_significance_improvement": vars(most.merit)
        | {
            "threshold": _threshold(most.threshold, scan),
            "signal_efficiency": most.signal_efficiency,
            "at_guard": most.at_guard,
        },
        "working_points": _points(judged),
    }
    if best := judged.best_cut:
        document["best_cut"] = {"name": "best cut"} | _point(judged, best)
        document["best_cut"] |= {"figure_of_merit": best.merit, "at_guard": best.at_guard}
        if config.optimize and config.optimize.figure_of_merit == "asimov":
            squares = scan.background.passing.squares[best.cut]
            document["best_cut"]["asimov"] = {
                "known_background": asimov(best.tp, best.fp),
                "simulation_uncertainty": asimov(best.tp, best.fp, squares),
            }
    if config.optimize and config.optimize.categories and not judged.whole:
        found = judged.categories
        document["categories"] = (
            {"edges": None, "significance": None}
            if found is None
            else {
                "edges": [_threshold(edge, scan) for edge in found.edges],
                "significance": found.significance,
                "significances": found.significances,
                "signal": found.signal.weights,
                "background": found.background.weights,
                "background_variances": found.variances,
            }
        )
    return (
        document
        | _studies(judged)
        | {
            key: {name: _discriminant(each) for name, each in parts.items()}
            for key, parts in (("by_background", judged.by_background), ("by_signal", judged.by_signal))
            if parts
        }
    )


def _studies(judged: Judged) -> Document:
    document: Document = {}
    if (comparison := judged.comparison) and (ratios := judged.point_ratios) is not None:
        document["comparison"] = {
            "reference": judged.samples.config.reference,
            "auc_difference": vars(comparison.auc_difference) | {"p_value": comparison.p_value},
            "working_points": [
                {"name": each.name, "inverse_background_efficiency_ratio": ratios[position]}
                for position, each in enumerate(judged.points)
            ],
            "is_tested": comparison.is_tested,
            "better": comparison.better,
            "worse": comparison.worse,
            "curves_cross": comparison.curves_cross,
        }
    if overtraining := judged.overtraining:
        document["overtraining"] = {
            "signal": overtraining.signal,
            "background": overtraining.background,
            "train_auc": overtraining.train.estimate("auc"),
            "auc_gap": overtraining.auc_gap,
            "train_separation": overtraining.separation.value,
        }
    if judged.versus:
        document["versus"] = {name: _versus(each) for name, each in judged.versus.items()}
    if judged.variations:
        document["variations"] = {
            name: {direction: {"auc": each.auc, "working_points": each.points} for direction, each in pair.items()}
            for name, pair in judged.variations.varied.items()
        }
    return document


def _versus(versus: Versus) -> Document:
    return {
        "edges": versus.edges,
        "outside": versus.outside,
        "background": versus.spectrum.weights,
        "working_points": [vars(each) | {"passing": each.passing.weights} for each in versus.points],
    }


def _group(group: Group) -> Document:
    inverse, improvement = group_bands(group.members, _GROUP_EFFICIENCIES)
    return {
        "name": group.name,
        "signal": group.members[0].signal[0].name,
        "members": [each.discriminant.name for each in group.members],
        "auc": group.auc,
        "signal_efficiency": _GROUP_EFFICIENCIES,
        "inverse_background_efficiency": inverse,
        "significance_improvement": improvement,
    }


def _multiclass(multiclass: Multiclass) -> Document:
    names = [process.name for process in multiclass.classes]
    document: Document = {
        "classes": names,
        "confusion_matrix": multiclass.matrix,
        "confusion_matrix_by_true": multiclass.efficiencies,
        "confusion_matrix_by_predicted": multiclass.purities,
        "unassigned": multiclass.unassigned,
        "average_over": multiclass.samples.config.metrics.average_over or names,
        **dict.fromkeys(("auc_ovr", "auc_ovo"), Estimate(np.nan)),
        **multiclass.overall,
        **multiclass.averages,
        "per_class": {
            name: each | {"recall": each["signal_efficiency"], "precision": each["purity"]}
            for name, each in multiclass.per_class.items()
        },
        "pairs": [
            {"signal": signal, "background": background, "working_points": _points(pair)}
            for (signal, background), pair in multiclass.pairs.items()
        ],
    }
    kappa = multiclass.overall["kappa"]
    return document | {"kappa": vars(kappa) | {"reading": read_kappa(kappa.value)}}


def _regression(regression: Regression) -> Document:
    rae = regression.estimates["rae"]
    return regression.estimates | {
        "rae": vars(rae) | {"reading": read_rae(rae.value)},
        "residual": _spread(regression.residual),
        "response": _spread(regression.response) if regression.response else None,
    }


def _spread(spread: Spread) -> Document:
    profile = {
        "edges": spread.edges,
        "outside": spread.outside,
        "median": spread.medians,
        "resolution": spread.resolutions,
    }
    return vars(spread.overall) | {"versus_target": profile}
