"""The report's threshold slider. Every number that it can show is computed here, and its script only rounds them."""

import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from pydantic_core import to_json

from heppr.analysis.analysis import Analysis
from heppr.analysis.formulas import Formulas, class_score
from heppr.analysis.unit import Unit
from heppr.metrics.intervals import Band
from heppr.metrics.names import CUT_METRICS, Metric
from heppr.report.columns import yield_kind
from heppr.report.curves import MERIT, Curve, merit_shown
from heppr.report.html_table import Choice, belonging, prose
from heppr.report.rounding import round_estimate, round_number
from heppr.report.table import LOW_STATISTICS
from heppr.report.templates import asset, for_each
from heppr.results.optimize import best_result

_ROW = '<tr><td>{}</td><td class="note">{}</td><td data-value="{}"></td></tr>\n'
_ASIDES = {
    "background_efficiency": " (type I error)",
    "false_negative_rate": " (type II error)",
    "background_rejection": " 1 − ε_b",
    "inverse_background_efficiency": " (rejection 1/ε_b)",
}


def slider_html(analysis: Analysis, curves: Sequence[Curve], choices: Sequence[Choice]) -> Markup:
    """Return the controls, the confusion matrix and the metrics, with the data for each curve."""
    beta = analysis.config.metrics.beta
    metrics = [metric for metric in CUT_METRICS if metric.name != "fbeta" or beta != 1]
    metrics = [metric for metric in metrics if analysis.reports(metric.name)]
    asides = _ASIDES | {"fbeta": f" (β = {beta:g})"}
    rows = [(metric.name, metric.title + asides.get(metric.name, ""), _formula(metric)) for metric in metrics]
    if merit := merit_shown(analysis):
        title = "Expected significance" if merit.name == "asimov" else "Figure of merit"
        rows.insert(0, (MERIT, f"{title} {merit.symbol}", "as in optimize" if analysis.config.optimize else "Asimov"))
    # Nothing in a script element is markup but for `<`.
    data = to_json([_data(curve, metrics) for curve in curves]).decode().replace("<", "\\u003c")
    return asset("slider.html").format(
        styles=asset("slider.css"),
        options=for_each(
            '<option data-of="{}">{}</option>', ((belonging(choices, curve.of), curve.label) for curve in curves)
        ),
        yields=yield_kind(analysis),
        few=LOW_STATISTICS.meaning,
        rows=for_each(_ROW, ((prose(title), prose(formula), name) for name, title, formula in rows)),
        curves=Markup(data),
        script=asset("rounding.js") + asset("slider.js"),
    )


def _formula(metric: Metric) -> str:
    is_plain = metric.symbol.isascii() or metric.symbol == metric.formula
    return metric.formula if is_plain else f"{metric.symbol} = {metric.formula}"


def _score(unit: Unit) -> str:
    """Return the score in the configuration's terms, ready to stand before a comparison."""
    index, (*others, text) = _by_fold(unit)
    for fold, score in reversed(list(enumerate(others))):
        text = f"({index}) == {fold} ? ({score}) : ({text})"
    return text if re.fullmatch(r"[\w.]+", text) else f"({text})"


def _by_fold(unit: Unit) -> tuple[str, list[str]]:
    """Return the expression that gives an entry's fold, and each fold's score. Without folds there is one score."""
    if unit.is_discriminant:
        item = unit.discriminant
        if item.folds:
            return item.folds.index, list(item.folds.scores)
        return "", [str(Formulas({}).score(item.model_copy(update={"signal_is": "high"})))]
    classifier = next(classifier for classifier in unit.config.all_classifiers if classifier.name == unit.name)
    index, folds = (classifier.folds.index, classifier.folds.scores) if classifier.folds else ("", [classifier.scores])
    own = unit.signal[0].name
    if not classifier.softmax:
        return index, [scores[own] for scores in folds]
    alone = [classifier.model_copy(update={"scores": scores, "folds": None}) for scores in folds]
    return index, [str(class_score(Formulas({}), one, own)) for one in alone]


def _data(curve: Curve, metrics: Sequence[Metric]) -> dict[str, Any]:
    cuts, beta, best = curve.cuts, curve.unit.config.metrics.beta, best_result(curve.unit)
    cells = {name: Band(values, values, values) for name, values in vars(cuts.at_threshold.matrix).items()}
    bands = cells | {metric.name: cuts.at_threshold.band(metric.name, beta) for metric in metrics}
    if cuts.merit is not None:
        bands[MERIT] = cuts.merit
    points = []
    for result in curve.results:
        at = int(np.searchsorted(cuts.positions, result.point.cut))
        estimates = dict(result.metrics)
        if cuts.merit is not None:
            estimates[MERIT] = best.figure_of_merit if best and result is best.result else cuts.merit[at]
        texts = {name: round_number(getattr(result.point, name)).text() for name in cells}
        texts |= {name: round_estimate(estimate).text() for name, estimate in estimates.items()}
        points.append({"name": result.name, "at": at, "texts": texts})
    # Raw doubles are exact, hold NaN and infinities, and are far quicker to write than digits.
    values = np.array([(band.value, band.low, band.high) for band in bands.values()], dtype="<f8")
    return {
        "score": _score(curve.unit),
        "low": curve.unit.signal_is == "low",
        "thresholds": list(map(repr, cuts.thresholds.tolist())),
        "few": "".join(np.where(cuts.guarded, "0", "1")),
        "points": points,
        "names": list(bands),
        "values": b64encode(values.tobytes()).decode(),
    }
