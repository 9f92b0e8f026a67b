"""Entry-by-entry values, written without heppr, that the binned results are held against."""

import numpy as np


def curve(signal, background, signal_weight=None, background_weight=None):
    """Distinct scores in falling order, NaN last, with the signal and background weight that passes at each."""
    scores = np.concatenate([signal, background]).astype(np.float64)
    weights = np.concatenate(
        [
            np.ones(len(signal)) if signal_weight is None else signal_weight,
            np.ones(len(background)) if background_weight is None else background_weight,
        ]
    ).astype(np.float64)
    order = np.argsort(-scores)
    scores, weights, is_signal = scores[order], weights[order], order < len(signal)
    last = np.append((scores[1:] != scores[:-1]) & ~np.isnan(scores[:-1]), True)
    return scores[last], np.cumsum(weights * is_signal)[last], np.cumsum(weights * ~is_signal)[last]


def auc(true, false):
    return np.trapezoid(np.append(0, true / true[-1]), np.append(0, false / false[-1]))


def average_precision(true, false):
    kept_true, kept_false = np.maximum(true, 0), np.maximum(false, 0)
    purity = np.where(kept_true + kept_false > 0, kept_true / np.maximum(kept_true + kept_false, 1e-300), 1)
    return np.diff(true, prepend=0) @ purity / true[-1]


def placements(signal, background, signal_weight, background_weight):
    """DeLong's share of the background below each signal entry, and of the signal above each background entry."""

    def below(values, others, weights):
        order = np.argsort(others)
        sums = np.append(0, np.cumsum(weights[order])) / weights.sum()
        return sum(sums[np.searchsorted(others[order], values, side=side)] for side in ("left", "right")) / 2

    return below(signal, background, background_weight), 1 - below(background, signal, signal_weight)


def pair_auc(signal, background, signal_weight, background_weight):
    """The AUC as a sum over every pair."""
    wins = (signal[:, None] > background) + 0.5 * (signal[:, None] == background)
    return signal_weight @ wins @ background_weight / (signal_weight.sum() * background_weight.sum())


def weights_of(model, size, rng):
    if model == "unit":
        return np.ones(size)
    if model == "log-normal":
        return rng.lognormal(0, 1, size)
    return rng.lognormal(0, 0.5, size) * np.where(rng.random(size) < 0.25, -1, 1)
