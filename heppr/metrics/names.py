"""The one table of metrics, which feeds labels, JSON, tables and the manual."""

from dataclasses import dataclass
from math import isnan

from heppr.errors import DataError, suggest


@dataclass(frozen=True)
class Metric:
    """A metric's name, its words, its symbol as text and as mathematics (without dollars), and its range."""

    name: str
    title: str
    symbol: str
    latex: str
    formula: str
    aliases: tuple[str, ...] = ()
    bounds: tuple[float, float] = (0, 1)


_POSITIVE = (0, float("inf"))
_ANY = (-float("inf"), float("inf"))

CUT_METRICS = (
    Metric("signal_efficiency", "Signal efficiency", "ε_s", r"\varepsilon_s", "TP/(TP + FN)",
           ("recall", "sensitivity", "true_positive_rate")),
    Metric("background_efficiency", "Background efficiency", "ε_b", r"\varepsilon_b", "FP/(FP + TN)",
           ("false_positive_rate",)),
    Metric("background_rejection", "Background rejection", "1 − ε_b", r"1 - \varepsilon_b", "TN/(FP + TN)",
           ("specificity",)),
    Metric("inverse_background_efficiency", "Inverse background efficiency", "1/ε_b", r"1/\varepsilon_b",
           "(FP + TN)/FP", bounds=_POSITIVE),
    Metric("purity", "Purity", "ρ", r"\rho", "TP/(TP + FP)", ("precision",)),
    Metric("significance_improvement", "Significance improvement", "ε_s/√ε_b", r"\varepsilon_s/\sqrt{\varepsilon_b}",
           "ε_s/√ε_b", bounds=_POSITIVE),
    Metric("false_negative_rate", "False negative rate", "1 − ε_s", r"1 - \varepsilon_s", "FN/(TP + FN)"),
    Metric("accuracy", "Accuracy", "Accuracy", r"\mathrm{Accuracy}", "(TP + TN)/all"),
    Metric("balanced_accuracy", "Balanced accuracy", "Bal. accuracy", r"\mathrm{Bal.\ accuracy}", "(ε_s + 1 − ε_b)/2"),
    Metric("f1", "F1 score", "F1", "F_1", "2TP/(2TP + FN + FP)"),
    Metric("fbeta", "Fβ score", "Fβ", r"F_\beta", "(1 + β²)TP/((1 + β²)TP + β²FN + FP)"),
    Metric("mcc", "Matthews correlation", "MCC", r"\mathrm{MCC}",
           "(TP·TN − FP·FN)/√((TP + FP)(TP + FN)(TN + FP)(TN + FN))", bounds=(-1, 1)),
    Metric("kappa", "Cohen's kappa", "κ", r"\kappa", "(p_o − p_e)/(1 − p_e)", bounds=(-1, 1)),
)  # fmt: skip
"""The metrics of one cut, each an attribute of `CutMetrics`."""

CURVE_METRICS = (
    Metric("auc", "Area under the ROC curve", "AUC", r"\mathrm{AUC}", "∫ε_s dε_b; a tie counts half"),
    Metric("average_precision", "Average precision", "AP", r"\mathrm{AP}", "Σ(R_n − R_n−1)·P_n"),
    Metric("auc_pr", "Area under the precision-recall curve", "PR area", r"\mathrm{AUC_{PR}}",
           "∫ρ dε_s, with TP and FP linear between points"),
)  # fmt: skip
"""The metrics of a whole scan."""

NEED_MIX = frozenset({"purity", "accuracy", "f1", "fbeta", "mcc", "kappa", "average_precision", "auc_pr"})
"""The metrics that add signal to background, so that they depend on how much there is of each."""

REGRESSION_METRICS = (
    Metric("mse", "Mean squared error", "MSE", r"\mathrm{MSE}", "Σw(ŷ − y)²/Σw", bounds=_POSITIVE),
    Metric("rmse", "Root mean squared error", "RMSE", r"\mathrm{RMSE}", "√MSE", bounds=_POSITIVE),
    Metric("mae", "Mean absolute error", "MAE", r"\mathrm{MAE}", "Σw|ŷ − y|/Σw", bounds=_POSITIVE),
    Metric("rae", "Relative absolute error", "RAE", r"\mathrm{RAE}", "Σw|ŷ − y|/Σw|y − ȳ|", bounds=_POSITIVE),
    Metric("r2", "Coefficient of determination", "R²", "R^2", "1 − Σw(ŷ − y)²/Σw(y − ȳ)²", bounds=(_ANY[0], 1)),
    Metric("bias", "Bias", "Bias", r"\mathrm{Bias}", "Σw(ŷ − y)/Σw", bounds=_ANY),
)

METRICS = {
    name: metric
    for metric in (*CUT_METRICS, *CURVE_METRICS, *REGRESSION_METRICS)
    for name in (metric.name, *metric.aliases)
}
"""Every metric, under each of its names."""


def find_metric(name: str, among: tuple[Metric, ...]) -> Metric:
    """Look a metric up by any of its names."""
    if name not in METRICS or not any(METRICS[name] is metric for metric in among):
        known = [alias for alias, metric in METRICS.items() if metric in among]
        both = " Choose inverse_background_efficiency for 1/ε_b, or background_rejection for 1 − ε_b."
        raise DataError(f"There is no metric {name!r} here.{both if name == 'rejection' else suggest(name, known)}")
    return METRICS[name]


TOO_FEW = "too few entries"
"""The reading of any number that rests on a class of ten effective entries or fewer."""


def read_auc(auc: float) -> str:
    """Put an AUC into words.

    Examples
    --------
    >>> read_auc(0.85)
    'excellent'
    """
    if not 0 <= auc <= 1:
        return "outside [0, 1]"
    if round(auc, 3) == 0.5:
        return "no discrimination"
    if auc < 0.5:
        return "inverted"
    if auc < 0.7:
        return "poor"
    if auc < 0.8:
        return "acceptable"
    return "excellent" if auc <= 0.9 else "outstanding"


def read_kappa(kappa: float) -> str:
    """Put Cohen's kappa into words."""
    if isnan(kappa):
        return ""
    if kappa < 0.4:
        return "poor"
    return "moderate to good" if kappa <= 0.75 else "excellent"


def read_rae(rae: float) -> str:
    """Put a relative absolute error into words."""
    if isnan(rae):
        return ""
    return "beats the mean" if rae < 1 else "no better than the mean"
