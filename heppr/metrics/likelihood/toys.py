"""Significances and limits from seeded toy experiments, for searches that rest on few events.

The test statistic is the likelihood ratio of the tested hypothesis, as fitted to Asimov data, to the true one. It is a
weighted sum of the counts, so no toy needs a fit. Each toy draws the uncertain parameters, as far as their constraints
and the well-filled bins leave them open, and then the counts of the sparse bins. What the well-filled bins say of the
signal is one normal number. So for one bin this is the method of `few_events`, and for many events the asymptotic one.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.few_events import LEAST_EXCLUDED
from heppr.metrics.likelihood.deviance import Deviance, Expansion
from heppr.metrics.likelihood.minimise import minimise
from heppr.metrics.likelihood.sensitivity import BANDS, MEDIAN

_DRAWS, _REPEATS = 4000, 8
"""The draws of the parameters, and of the counts for each."""
_LEVELS = 200
_SEED = 20_110_727
_SPARSE = 10
_STEP, _MOST_STEPS = 1.4, 20
"""The ratio of one tested signal strength to the one before, and how many are tested at most."""
_QUANTILES = np.array([NormalDist().cdf(band) for band in BANDS])


def skews(deviance: Deviance, data: Floats, fitted: Floats) -> Floats:
    """Return what each bin adds to the skewness of the test statistic. For one bin of b events that is 1/√b."""
    signal, background, _ = deviance.at_best(fitted, data)
    excess = (signal + background) / data - 1
    parts = np.maximum(data * (excess - np.log1p(excess)), 0)
    return (parts / (parts.sum() or 1)) ** 1.5 / np.sqrt(deviance.background)


def sparse_bins(deviance: Deviance, skew: Floats) -> Booleans:
    """Return the bins whose counts are drawn: the nearly empty ones, and the one that skews the result most."""
    sparse = deviance.background < _SPARSE
    sparse[np.argmax(skew)] = True
    # A free factor has no constraint to be drawn from, so the bin that measures it best takes that part.
    for information in deviance.floating.T**2 / deviance.background:
        if information.max() > information[~sparse].sum() and sparse.sum() > 1:
            sparse[np.argmax(information)] = False
    return sparse


def significance_from_toys(deviance: Deviance, sparse: Booleans, imitation: Floats) -> float:
    """Return the median significance, given the parameters with which the background best imitates the signal."""
    from scipy.special import ndtri_exp

    experiments = _Experiments(deviance, sparse, 1.0)
    hypothesis = experiments.hypothesis(imitation)
    median = _ends(experiments.true_outcomes(hypothesis), np.array([0.5]))
    log_p = _log_tails(*experiments.weighted_outcomes(hypothesis), median)[0]
    return max(0.0, -float(ndtri_exp(min(log_p, 0))))


def limits_from_toys(deviance: Deviance, sparse: Booleans, asymptotic: Floats, fitted: Floats) -> Floats:
    """Return the limit at each band, given the asymptotic ones and their fitted parameters. Infinite if none exists."""
    known, least = np.isfinite(asymptotic), LEAST_EXCLUDED / deviance.signal.sum()
    strengths = max(least, 0.25 * asymptotic[known].min()) * _STEP ** np.arange(_MOST_STEPS)
    nearest = np.abs(np.log(strengths[:, None] / asymptotic[known])).argmin(axis=1)
    start = fitted[known][nearest]
    start[:, -1] = strengths
    held, errors = np.arange(deviance.size) == deviance.size - 1, deviance.errors
    fits = minimise(deviance, deviance.background, start, *(np.tile(row, (len(start), 1)) for row in (held, errors)))

    experiments, tested, exclusions = _Experiments(deviance, sparse, 0.0), [], []
    for parameters in fits.parameters[np.isfinite(fits.deviance)]:
        log_cls = experiments.log_cls(experiments.hypothesis(parameters))
        tested.append(np.log(parameters[-1]))
        # −ln CLs goes nearly as a power of the signal strength, so it is interpolated in the logarithms.
        exclusions.append(np.log(np.clip(-log_cls, 1e-3, 1e3) / LEAST_EXCLUDED))
        if (exclusions[-1][known] > 0).all():
            break
    if not tested:
        return np.full(len(BANDS), np.nan)
    rising = np.maximum.accumulate(exclusions).T
    found = np.exp([np.interp(0, band, tested, right=np.inf) for band in rising])
    return np.where(known, np.maximum.accumulate(found), asymptotic)


@dataclass(frozen=True, eq=False)
class _Hypothesis:
    """A tested signal strength with its fitted parameters, and how it differs from the truth.

    Attributes
    ----------
    pulls, ratios
        For each sparse bin: the pull of its statistical factor, and what it expects over what the truth does.
    shift
        How far the sparse bins have pulled each of the normal numbers that a toy draws.
    information
        The rest of the deviance of the constraints and the well-filled bins: what they say of the signal by themselves.
    """

    parameters: Floats
    pulls: Floats
    ratios: Floats
    shift: Floats
    information: float


class _Experiments:
    """Toys of the nominal model with some true signal strength.

    An *outcome* is a toy's test statistic. The lower it is, the less the toy is like the tested hypothesis.
    """

    def __init__(self, deviance: Deviance, sparse: Booleans, strength: float) -> None:
        self._deviance, self._sparse = deviance, sparse
        self._data = deviance.background + strength * deviance.signal
        is_free = np.arange(deviance.size - 1) >= deviance.constrained
        truth = np.append(deviance.origin[:-1], strength)
        # Where nothing measures a free factor, it is drawn as if it were known to 100%.
        curvature = self._of_filled_bins(truth).curvature.matrices[0, :-1, :-1] + np.diag(is_free)
        self._spread = np.linalg.inv(np.linalg.cholesky(curvature))

        rng = np.random.default_rng(_SEED)
        half = rng.standard_normal((_DRAWS // 2, sparse.sum() + len(curvature)))
        self._normals = np.concatenate([half, -half])
        self._pulls, self._moves = self._effects_of(self._normals)
        self._filled = _even_normals(rng, _REPEATS * _DRAWS).reshape(_REPEATS, _DRAWS)
        means = self._means(truth, np.zeros(sparse.sum()))
        self._counts = _even_counts(rng, means) if sparse.sum() == 1 else self._draw(means)

    def hypothesis(self, fitted: Floats) -> _Hypothesis:
        """Describe the hypothesis with those parameters."""
        signal, background, pulls = (row[self._sparse] for row in self._deviance.at_best(fitted, self._data))
        at = self._of_filled_bins(fitted)
        # Without the sparse bins the parameters would go back by this shift, and the deviance fall by its square.
        whole, shift = float(at.deviance[0]), self._spread @ at.gradient[0, :-1]
        information = float(whole - shift @ shift)
        if not information > 1e-3:
            # So little is the error of the expansion, and must not break the ties between equal counts.
            shift, information = shift * np.sqrt(max(whole, 0) / (shift @ shift or 1)), 0.0
        ratios = (signal + background) / self._data[self._sparse]
        return _Hypothesis(fitted, pulls, ratios, np.append(pulls, shift), information)

    def log_cls(self, hypothesis: _Hypothesis) -> Floats:
        """Return ln CLs at each band of the true outcomes."""
        true = self.true_outcomes(hypothesis)
        ends = _ends(true, _QUANTILES)
        far = _log_tails(*self.weighted_outcomes(hypothesis), ends[: MEDIAN + 1])
        near = _log_shares(self._tested_outcomes(hypothesis), ends[MEDIAN + 1 :])
        return np.append(far, near) - _log_shares(true, ends)

    def true_outcomes(self, hypothesis: _Hypothesis) -> Floats:
        """Return the outcomes of toys that are drawn from the truth."""
        return self._outcomes(self._counts, hypothesis)

    def _tested_outcomes(self, hypothesis: _Hypothesis) -> Floats:
        """Return the outcomes of toys that are drawn from the hypothesis."""
        pulls, moves = self._effects_of(hypothesis.shift)
        means = self._means(hypothesis.parameters - moves, hypothesis.pulls - pulls)
        return self._outcomes(self._draw(means), hypothesis) + hypothesis.information

    def weighted_outcomes(self, hypothesis: _Hypothesis) -> tuple[Floats, Floats]:
        """Return outcomes for a far tail of the hypothesis, where hardly any of its own toys would land.

        They are drawn near the truth. The second array has the logarithms of the weights that make up for that.
        """
        shift, means = hypothesis.shift, self._means(hypothesis.parameters, hypothesis.pulls)
        near_truth = means / hypothesis.ratios
        outcomes = self._outcomes(self._draw(near_truth), hypothesis)
        of_parameters = -(self._normals @ shift) - (shift @ shift + hypothesis.information) / 2
        return outcomes, outcomes + (near_truth - means).sum(axis=1) + of_parameters

    def _outcomes(self, counts: Floats, hypothesis: _Hypothesis) -> Floats:
        return counts @ np.log(hypothesis.ratios) + np.sqrt(hypothesis.information) * self._filled

    def _of_filled_bins(self, parameters: Floats) -> Expansion:
        """Expand the deviance of the constraints and the well-filled bins."""
        return self._deviance(parameters[None], self._data, self._deviance.errors[None], ~self._sparse)

    def _effects_of(self, normals: Floats) -> tuple[Floats, Floats]:
        """Turn normal numbers into pulls of the sparse bins, and moves of the parameters. The strength has none."""
        pulls, of_parameters = np.split(normals, [self._sparse.sum()], axis=-1)
        return pulls, of_parameters @ np.column_stack([self._spread, np.zeros(len(self._spread))])

    def _means(self, parameters: Floats, pulls: Floats) -> Floats:
        """Return what the sparse bins expect, for each draw of the parameters and statistical factors about these."""
        signal, background = self._deviance.yields(parameters + self._moves, self._sparse)
        factors = np.maximum(1 + self._deviance.errors[self._sparse] * (pulls + self._pulls), 0)
        return np.maximum(signal, 0) + np.maximum(background, 0) * factors

    @staticmethod
    def _draw(means: Floats) -> Floats:
        return np.random.default_rng(_SEED + 1).poisson(means, (_REPEATS, *means.shape)).astype(np.float64)


def _ends(outcomes: Floats, quantiles: Floats) -> Floats:
    """Return the highest outcome in the tail below each quantile. Equal counts are a tie, which belongs to the tail."""
    return np.quantile(outcomes, quantiles, method="inverted_cdf") + 1e-9


def _log_shares(outcomes: Floats, ends: Floats) -> Floats:
    """Return the logarithm of the share of the outcomes up to each end."""
    return np.log([np.count_nonzero(outcomes <= end) / outcomes.size for end in ends])


def _log_tails(outcomes: Floats, log_weights: Floats, ends: Floats) -> Floats:
    """Return the same for outcomes with weights, which may be too small for a float."""
    found = []
    for end in ends:
        inside = log_weights[outcomes <= end]
        largest = inside.max(initial=-np.inf)
        found.append(largest + np.log(np.exp(inside - largest).sum() / outcomes.size))
    return np.array(found)


def _even_normals(rng: np.random.Generator, count: int) -> Floats:
    """Return the quantiles of a normal distribution in random order, which have less noise than random draws."""
    from scipy.special import ndtri

    return rng.permutation(ndtri((np.arange(count) + 0.5) / count))


def _even_counts(rng: np.random.Generator, means: Floats) -> Floats:
    """Do the same for the counts of a single bin, where noise could move a quantile by a whole event."""
    from scipy.special import gammaincc

    levels = np.quantile(means, (np.arange(_LEVELS) + 0.5) / _LEVELS)
    counts = np.arange(levels[-1] + 6 * np.sqrt(levels[-1]) + 6)
    at_most = gammaincc(counts[:, None] + 1, levels).mean(axis=1)
    shares = (np.arange(_REPEATS * _DRAWS) + 0.5) / (_REPEATS * _DRAWS)
    return rng.permutation(np.searchsorted(at_most, shares)).reshape(_REPEATS, _DRAWS, 1).astype(np.float64)
