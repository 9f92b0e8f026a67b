"""heppr's metrics under scikit-learn's names and signatures, for weights of either sign.

Examples
--------
>>> from heppr.ml import roc_auc_score
>>> roc_auc_score([0, 0, 1, 1], [0.2, 0.6, 0.5, 0.9], sample_weight=[3, 1, 1, 1])
0.875
"""

from heppr.ml.agreement import accuracy_score, cohen_kappa_score, confusion_matrix, matthews_corrcoef
from heppr.ml.areas import average_precision_score, roc_auc_score
from heppr.ml.curves import auc, det_curve, precision_recall_curve, roc_curve
from heppr.ml.per_class import (
    balanced_accuracy_score,
    f1_score,
    fbeta_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    specificity_score,
)
from heppr.ml.probabilities import brier_score_loss, calibration_curve, log_loss
from heppr.ml.regression import (
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    relative_absolute_error,
    root_mean_squared_error,
)
from heppr.ml.rejection import efficiency_score, rejection_score, significance_improvement_score
from heppr.ml.report import classification_report

__all__ = [
    "accuracy_score", "auc", "average_precision_score", "balanced_accuracy_score", "brier_score_loss",
    "calibration_curve", "classification_report", "cohen_kappa_score", "confusion_matrix", "det_curve",
    "efficiency_score", "f1_score", "fbeta_score", "log_loss", "matthews_corrcoef", "mean_absolute_error",
    "mean_squared_error", "precision_recall_curve", "precision_recall_fscore_support", "precision_score", "r2_score",
    "recall_score", "rejection_score", "relative_absolute_error", "roc_auc_score", "roc_curve",
    "root_mean_squared_error", "significance_improvement_score", "specificity_score",
]  # fmt: skip
