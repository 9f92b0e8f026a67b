"""The report's threshold slider. Every number that it can show is computed here, and its script only looks them up."""

import json
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.metrics.names import CUT_METRICS
from heppr.report.columns import yield_kind
from heppr.report.table import LOW_STATISTICS, with_indices
from heppr.studies.performance.curves import Curve

_ASIDES = {
    "background_efficiency": " (type I error)",
    "false_negative_rate": " (type II error)",
    "background_rejection": with_indices(" 1 − ε_b"),
}


def slider_html(analysis: Analysis, curves: Sequence[Curve]) -> str:
    """Return the controls, the confusion matrix and the metrics, with the data for each curve."""
    beta = analysis.config.metrics.beta
    metrics = [metric for metric in CUT_METRICS if metric.name != "fbeta" or beta != 1]
    # The pairs of ten classes would add megabytes.
    curves = [curve for curve in curves if not curve.is_pair]
    options = "".join(f"<option>{escape(curve.title)}</option>" for curve in curves)
    rows = "".join(
        f"<tr><td>{metric.title}{_ASIDES.get(metric.name, f' (β = {beta:g})' * (metric.name == 'fbeta'))}</td>"
        f'<td class="note">{with_indices(_formula(metric.symbol, metric.formula))}</td>'
        f'<td class="number" data-value="{metric.name}"></td></tr>'
        for metric in metrics
    )
    # Nothing in a script element is markup but for `<`.
    data = json.dumps([_data(curve, beta) for curve in curves], allow_nan=False).replace("<", "\\u003c")
    return f"""<noscript><p>The slider needs JavaScript.</p></noscript>
<div class="controls"><select id="curve" aria-label="Score">{options}</select><span id="points"></span></div>
<div class="controls"><input id="cut" type="range" min="0" aria-label="Threshold">
<output id="shown" for="cut"></output></div>
<div class="panels"><div>
<table class="matrix"><tr><td></td><th>Passes</th><th>Fails</th></tr>
<tr><th>Signal</th>{_cell("tp", "selected signal")}{_cell("fn", "lost signal, type II")}</tr>
<tr><th>Background</th>{_cell("fp", "mistagged, type I")}{_cell("tn", "rejected background")}</tr></table>
<p class="note">The cells are {yield_kind(analysis)}. Every position of the slider is a real cut.</p>
<p id="few" class="partial">Low statistics: {LOW_STATISTICS.meaning}.</p>
</div><div class="wide"><table class="metrics">{rows}</table></div></div>
<script id="curves" type="application/json">{data}</script>
<script>{files(__package__).joinpath("slider.js").read_text(encoding="utf-8")}</script>
"""


def _formula(symbol: str, formula: str) -> str:
    return formula if symbol.isascii() or symbol == formula else f"{symbol} = {formula}"


def _cell(name: str, words: str) -> str:
    return f'<td id="{name}"><small>{name.upper()}: {words}</small><b data-value="{name}"></b></td>'


def _data(curve: Curve, beta: float) -> dict[str, Any]:
    scan = curve.unit.scan
    matrix = scan.cuts(curve.positions).matrix
    columns = vars(matrix) | {
        metric.name: matrix.fbeta(beta) if metric.name == "fbeta" else getattr(matrix, metric.name)
        for metric in CUT_METRICS
    }
    columns |= {"threshold": curve.thresholds, "guarded": scan.guarded[curve.positions]}
    for name in ("inverse_background_efficiency", "significance_improvement"):
        band = curve.bands[name]
        columns |= {name: band.value, f"{name}_limit": np.where(np.isinf(band.high), band.low, np.nan)}
    return {
        "low": scan.signal_is == "low",
        "points": [[name, int(np.searchsorted(curve.positions, point.cut))] for name, point in curve.points],
        "names": list(columns),
        # Raw doubles are exact, hold NaN and infinities, and are far quicker to write than digits.
        "values": b64encode(np.array(list(columns.values()), dtype="<f8").tobytes()).decode(),
    }
