"""Significances and limits from seeded toy experiments, for searches that rest on few events.

Asymptotic formulae fail in *sparse* bins, which expect only a few events, so the counts of those bins are drawn. The
other bins are *well filled*, and all that they say of the signal is one normal number z. A toy has three steps:

1. Draw the uncertain parameters, as far as their constraints and the well-filled bins leave them open.
2. Draw the Poisson count n of each sparse bin, and z.
3. Work out its *outcome*, t = Σ n·ln r + √I·z.

Up to a constant, t is the log-likelihood ratio of the tested hypothesis to the true one. r is what a bin expects under
the first over the second, and I is the Δχ² between the two in the well-filled bins. The tested hypothesis is fitted
once, to Asimov data, so no toy needs a fit. For one bin this is the method of `few_events`, and for many events it is
the asymptotic one.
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
_MEANS_IN_MIXTURE = 200
"""How many quantiles stand for all drawn means of a single bin."""
_SEED = 20_110_727
_SPARSE_BELOW = 10
"""The expected background events below which a bin is sparse."""
_STEP, _MOST_STEPS = 1.4, 20
"""The ratio of one tested signal strength to the one before, and how many are tested at most."""
_BAND_QUANTILES = np.array([NormalDist().cdf(band) for band in BANDS])


def skews(deviance: Deviance, data: Floats, fitted: Floats) -> Floats:
    """Return what each bin adds to the skewness of the test statistic: f^(3/2)/√b.

    A Poisson count of mean b has the skewness 1/√b, and f is the bin's share of the deviance between the `data` and
    the `fitted` parameters. The larger the sum, the less the asymptotic formulae can be trusted.
    """
    signal, background, _ = deviance.at_best(fitted, data)
    excess = (signal + background) / data - 1
    half_deviances = np.maximum(data * (excess - np.log1p(excess)), 0)
    shares = half_deviances / (half_deviances.sum() or 1)
    return shares**1.5 / np.sqrt(deviance.background)


def sparse_bins(deviance: Deviance, skew: Floats) -> Booleans:
    """Return the bins whose counts are drawn: the nearly empty ones, and the one that skews the result most."""
    sparse = deviance.background < _SPARSE_BELOW
    sparse[np.argmax(skew)] = True
    # A free factor has no constraint to be drawn from. So a bin that says more of it than all well-filled bins
    # together counts as well filled too. A bin's Fisher information is (the free process's yield)²/b.
    for information in deviance.floating.T**2 / deviance.background:
        if information.max() > information[~sparse].sum() and sparse.sum() > 1:
            sparse[np.argmax(information)] = False
    return sparse


def significance_from_toys(deviance: Deviance, sparse: Booleans, imitation: Floats) -> float:
    """Return the median significance, Z = Φ⁻¹(1 − p), of a signal of nominal strength.

    p is the chance that background alone gives an outcome as signal-like as the median one with signal. `imitation` has
    the parameters with which the background best imitates the signal.
    """
    from scipy.special import ndtri_exp

    experiments = _Experiments(deviance, sparse, true_strength=1.0)
    hypothesis = experiments.hypothesis(imitation)
    median = _tail_ends(experiments.true_outcomes(hypothesis), np.array([0.5]))
    log_p = _log_weighted_shares(*experiments.weighted_outcomes(hypothesis), median)[0]
    return max(0.0, -float(ndtri_exp(min(log_p, 0))))


def limits_from_toys(deviance: Deviance, sparse: Booleans, asymptotic: Floats, fitted: Floats) -> Floats:
    """Return, for each band from −2σ to +2σ, the signal strength at which CLs falls to 0.05. Infinite if none exists.

    Ever larger strengths are tested until all bands exclude one. The `asymptotic` limits, and the parameters `fitted`
    at each, only say where to start.
    """
    has_limit = np.isfinite(asymptotic)
    experiments = _Experiments(deviance, sparse, true_strength=0.0)
    log_strengths, exclusions = [], []
    for parameters in _fits_at_rising_strengths(deviance, asymptotic[has_limit], fitted[has_limit]):
        log_strengths.append(np.log(parameters[-1]))
        exclusions.append(_exclusion(experiments.log_cls(experiments.hypothesis(parameters))))
        if (exclusions[-1][has_limit] > 0).all():
            break
    if not log_strengths:
        return np.full(len(BANDS), np.nan)
    # The toys' noise must not let the exclusion fall with the strength, or the limit with the band.
    rising_by_band = np.maximum.accumulate(exclusions).T
    limits = np.exp([np.interp(0, rising, log_strengths, right=np.inf) for rising in rising_by_band])
    return np.where(has_limit, np.maximum.accumulate(limits), asymptotic)


def _fits_at_rising_strengths(deviance: Deviance, limits: Floats, fitted_at_limits: Floats) -> Floats:
    """Fit the background's Asimov data at each signal strength to test. Return a row of parameters for each good fit.

    The strengths start well below the asymptotic `limits`, but not below 3 signal events, which no search excludes.
    """
    weakest = max(LEAST_EXCLUDED / deviance.signal.sum(), 0.25 * limits.min())
    strengths = weakest * _STEP ** np.arange(_MOST_STEPS)
    nearest_limit = np.abs(np.log(strengths[:, None] / limits)).argmin(axis=1)
    start = fitted_at_limits[nearest_limit]
    start[:, -1] = strengths
    is_strength = np.arange(deviance.size) == deviance.size - 1
    held, errors = np.tile(is_strength, (_MOST_STEPS, 1)), np.tile(deviance.errors, (_MOST_STEPS, 1))
    fits = minimise(deviance, deviance.background, start, held, errors)
    return fits.parameters[np.isfinite(fits.deviance)]


def _exclusion(log_cls: Floats) -> Floats:
    """Return ln(ln CLs / ln 0.05), which is 0 at the limit and positive beyond it.

    −ln CLs goes nearly as a power of the signal strength, so this is nearly straight in the strength's logarithm.
    """
    return np.log(np.clip(-log_cls, 1e-3, 1e3) / LEAST_EXCLUDED)


@dataclass(frozen=True, eq=False)
class _Hypothesis:
    """A tested signal strength with its fitted parameters, and how it differs from the truth.

    Attributes
    ----------
    pulls
        For each sparse bin, the pull of its factor for the simulation's statistical uncertainty.
    ratios
        r: for each sparse bin, what it expects over what the truth does.
    shift
        How far the sparse bins have pulled each of the normal numbers that a toy draws, in standard deviations.
    information
        I: the least deviance of the constraints and the well-filled bins at this strength. It is what they say of the
        signal by themselves.
    """

    parameters: Floats
    pulls: Floats
    ratios: Floats
    shift: Floats
    information: float


class _Experiments:
    """Toys of the nominal model with some true signal strength. All tested hypotheses use the same random numbers.

    An *outcome* is a toy's test statistic t. The lower it is, the less the toy is like the tested hypothesis.
    """

    def __init__(self, deviance: Deviance, sparse: Booleans, *, true_strength: float) -> None:
        self._deviance, self._sparse = deviance, sparse
        self._asimov = deviance.background + true_strength * deviance.signal
        truth = np.append(deviance.origin[:-1], true_strength)
        self._spread = self._spread_of_parameters(truth)

        rng = np.random.default_rng(_SEED)
        # Each draw is also used with the opposite sign, so that their mean is exactly zero.
        half = rng.standard_normal((_DRAWS // 2, sparse.sum() + len(self._spread)))
        self._normals = np.concatenate([half, -half])
        self._pulls, self._moves = self._effects_of(self._normals)
        self._z = _even_normals(rng, _REPEATS * _DRAWS).reshape(_REPEATS, _DRAWS)
        means = self._means(truth, np.zeros(sparse.sum()))
        self._true_counts = _even_counts(rng, means) if sparse.sum() == 1 else _poisson_counts(means)

    def _spread_of_parameters(self, truth: Floats) -> Floats:
        """Return the matrix S that turns a row of unit normal numbers into a draw of all parameters but the strength.

        SᵀS is their covariance: the inverse curvature of −ln L, from the constraints and the well-filled bins. A free
        factor gets a constraint of 100%, so that it can be drawn where nothing measures it.
        """
        is_free = np.arange(self._deviance.size - 1) >= self._deviance.constrained
        curvature = self._of_filled_bins(truth).curvature.matrices[0, :-1, :-1] + np.diag(is_free)
        return np.linalg.inv(np.linalg.cholesky(curvature))

    def hypothesis(self, fitted: Floats) -> _Hypothesis:
        """Return r, I and the pulls of a hypothesis, whose parameters were `fitted` to the Asimov data of all bins."""
        signal, background, pulls = (row[self._sparse] for row in self._deviance.at_best(fitted, self._asimov))
        filled = self._of_filled_bins(fitted)
        # Without the sparse bins the parameters would go back by this shift, and the deviance fall by its square.
        at_fit, shift = float(filled.deviance[0]), self._spread @ filled.gradient[0, :-1]
        information = float(at_fit - shift @ shift)
        if not information > 1e-3:
            # So little is the error of the expansion, and must not break the ties between equal counts.
            shift, information = shift * np.sqrt(max(at_fit, 0) / (shift @ shift or 1)), 0.0
        ratios = (signal + background) / self._asimov[self._sparse]
        return _Hypothesis(fitted, pulls, ratios, np.append(pulls, shift), information)

    def log_cls(self, hypothesis: _Hypothesis) -> Floats:
        """Return ln CLs at each band, where CLs = P(t ≤ t_band | hypothesis) / P(t ≤ t_band | truth).

        t_band is that band's quantile of the true outcomes. Up to the median it lies in the far tail of the hypothesis,
        which only weighted toys reach.
        """
        true = self.true_outcomes(hypothesis)
        at_bands = _tail_ends(true, _BAND_QUANTILES)
        up_to_median = _log_weighted_shares(*self.weighted_outcomes(hypothesis), at_bands[: MEDIAN + 1])
        above_median = _log_shares(self._tested_outcomes(hypothesis), at_bands[MEDIAN + 1 :])
        return np.append(up_to_median, above_median) - _log_shares(true, at_bands)

    def true_outcomes(self, hypothesis: _Hypothesis) -> Floats:
        """Return the outcomes of toys that are drawn from the truth."""
        return self._outcomes(self._true_counts, hypothesis)

    def _tested_outcomes(self, hypothesis: _Hypothesis) -> Floats:
        """Return the outcomes of toys that are drawn from the hypothesis.

        The parameters are drawn about where they would lie without the sparse bins. z has the mean √I, which adds I.
        """
        pulls, moves = self._effects_of(hypothesis.shift)
        means = self._means(hypothesis.parameters - moves, hypothesis.pulls - pulls)
        return self._outcomes(_poisson_counts(means), hypothesis) + hypothesis.information

    def weighted_outcomes(self, hypothesis: _Hypothesis) -> tuple[Floats, Floats]:
        """Return outcomes for a far tail of the hypothesis, and the logarithms of their weights.

        This is importance sampling. Hardly any toy of the hypothesis would land in that tail, so they are drawn near
        the truth: with means ν/r in place of ν. A toy's weight is its probability under the hypothesis over that with
        which it was drawn. With u its normal numbers and s the hypothesis's `shift`,

            ln weight = t + Σ(ν/r − ν) − u·s − (s·s + I)/2.
        """
        shift, means = hypothesis.shift, self._means(hypothesis.parameters, hypothesis.pulls)
        near_truth = means / hypothesis.ratios
        outcomes = self._outcomes(_poisson_counts(near_truth), hypothesis)
        of_means = (near_truth - means).sum(axis=1)
        of_normals = -(self._normals @ shift) - (shift @ shift + hypothesis.information) / 2
        return outcomes, outcomes + of_means + of_normals

    def _outcomes(self, counts: Floats, hypothesis: _Hypothesis) -> Floats:
        """Return t = Σ n·ln r + √I·z for each toy, from the `counts` n of its sparse bins."""
        return counts @ np.log(hypothesis.ratios) + np.sqrt(hypothesis.information) * self._z

    def _of_filled_bins(self, parameters: Floats) -> Expansion:
        """Expand the deviance of the constraints and the well-filled bins."""
        return self._deviance(parameters[None], self._asimov, self._deviance.errors[None], ~self._sparse)

    def _effects_of(self, normals: Floats) -> tuple[Floats, Floats]:
        """Turn normal numbers into pulls of the sparse bins, and moves of the parameters. The strength has none."""
        pulls, of_parameters = np.split(normals, [self._sparse.sum()], axis=-1)
        return pulls, of_parameters @ np.column_stack([self._spread, np.zeros(len(self._spread))])

    def _means(self, parameters: Floats, pulls: Floats) -> Floats:
        """Return what the sparse bins expect, for each draw of the parameters and statistical factors about these."""
        signal, background = self._deviance.yields(parameters + self._moves, self._sparse)
        factors = np.maximum(1 + self._deviance.errors[self._sparse] * (pulls + self._pulls), 0)
        return np.maximum(signal, 0) + np.maximum(background, 0) * factors


def _poisson_counts(means: Floats) -> Floats:
    """Draw several counts for each mean. The seed is always the same, so that CLs is smooth in the signal strength."""
    return np.random.default_rng(_SEED + 1).poisson(means, (_REPEATS, *means.shape)).astype(np.float64)


def _tail_ends(outcomes: Floats, quantiles: Floats) -> Floats:
    """Return the highest outcome in the tail below each quantile. Equal counts are a tie, which belongs to the tail."""
    return np.quantile(outcomes, quantiles, method="inverted_cdf") + 1e-9


def _log_shares(outcomes: Floats, ends: Floats) -> Floats:
    """Return the logarithm of the share of the outcomes up to each end."""
    return np.log([np.count_nonzero(outcomes <= end) / outcomes.size for end in ends])


def _log_weighted_shares(outcomes: Floats, log_weights: Floats, ends: Floats) -> Floats:
    """Return ln(Σ weights / number of toys) of the outcomes up to each end. A weight itself may underflow."""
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
    """Return the quantiles of a single bin's count in random order. Noise could move a quantile by a whole event.

    The count's distribution is the mean of the Poisson distributions of all drawn `means`.
    """
    from scipy.special import gammaincc

    typical_means = np.quantile(means, (np.arange(_MEANS_IN_MIXTURE) + 0.5) / _MEANS_IN_MIXTURE)
    counts = np.arange(typical_means[-1] + 6 * np.sqrt(typical_means[-1]) + 6)
    cumulative = gammaincc(counts[:, None] + 1, typical_means).mean(axis=1)  # P(n ≤ count)
    shares = (np.arange(_REPEATS * _DRAWS) + 0.5) / (_REPEATS * _DRAWS)
    return rng.permutation(np.searchsorted(cumulative, shares)).reshape(_REPEATS, _DRAWS, 1).astype(np.float64)
