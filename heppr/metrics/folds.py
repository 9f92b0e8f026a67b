"""The scores that the same entries get from a model that trained on them and from one that did not."""

from dataclasses import dataclass

import numpy as np

from heppr.columns import Floats
from heppr.metrics import curves
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import ONE_SIGMA, jackknife_sigma
from heppr.metrics.jackknife import student
from heppr.metrics.shapes import p_value_of_distance
from heppr.remember import cached_property

_DRAWS = 1999


@dataclass(frozen=True, eq=False)
class PairedScores:
    """One class's weight by block of events, fold and bin.

    `test` is binned by each entry's own fold's model, and `train` by the next one, which trained on it. Each fold
    counts alike in their difference, so every model enters once with either sign: it cancels however the models differ
    from each other, and however large the folds are.
    """

    test: Floats
    train: Floats

    @property
    def fills_every_fold(self) -> bool:
        """Whether each fold has the positive weight that the difference needs."""
        return all((blocks.sum(axis=(0, 2)) > 0).all() for blocks in (self.test, self.train))

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """The normalised test and training histograms: of all entries, and then with each block left out."""
        test, train = (
            blocks.sum(axis=0) - np.pad(blocks, ((1, 0), (0, 0), (0, 0))) for blocks in (self.test, self.train)
        )
        pooled = divide(test.sum(axis=1), test.sum(axis=(1, 2))[:, None])
        return pooled, pooled + (_of_each_fold(train) - _of_each_fold(test)).mean(axis=1)

    @property
    def correction(self) -> Floats:
        """What must be added to the plain sum of `train` for the folds to count alike."""
        return self.shares[1][0] * self.test.sum() - self.train.sum(axis=(0, 1))

    @property
    def deviations(self) -> Floats:
        """Each block's part of the fluctuation of the difference. Their squares add up to its variance."""
        replicas = (self.shares[1] - self.shares[0])[1:]
        return (replicas - replicas.mean(axis=0)) * np.sqrt(1 - 1 / len(replicas))

    @property
    def p_value(self) -> float:
        """The chance of so large a Kolmogorov-Smirnov distance, from seeded Gaussian sums of the `deviations`."""
        observed = np.abs(np.cumsum(self.shares[1][0] - self.shares[0][0])).max()
        walks = np.cumsum(self.deviations, axis=1)
        factors = np.random.default_rng(0).standard_normal((_DRAWS, len(walks)))
        drawn = np.abs(np.einsum("ij,jk", factors, walks)).max(axis=1)
        if not np.isfinite(drawn).all():
            return np.nan
        return p_value_of_distance(float(observed), drawn)


def _of_each_fold(sums: Floats) -> Floats:
    """Normalise the histogram of each replica and fold."""
    sizes = sums.sum(axis=2, keepdims=True)
    # Leaving out a block can empty a very small fold.
    return sums / np.where(sizes > 1e-9 * sizes[0], sizes, np.inf)


def auc_gap_error(*, signal: PairedScores, background: PairedScores) -> float:
    """Return the half-width of the 68.27% interval of the training minus the test AUC."""
    test, train = (curves.auc(own[1:], other[1:]) for own, other in zip(signal.shares, background.shares, strict=True))
    return student(len(test), ONE_SIGMA) * float(jackknife_sigma(train - test))


def agreement(values: Floats, sigmas: Floats) -> float:
    """Return the χ² p-value of independent values having one mean. NaN if any lacks a standard deviation."""
    from scipy.special import chdtrc

    if len(values) < 2 or not (sigmas > 0).all():
        return np.nan
    pulls = (values - np.average(values, weights=sigmas**-2.0)) / sigmas
    return float(chdtrc(len(values) - 1, np.square(pulls).sum()))
