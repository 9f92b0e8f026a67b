import numpy as np
import pytest

# Only ROOT's own Python can import it.
collect_ignore = ["train_tmva.py"]


@pytest.fixture(scope="session")
def training():
    """Three inputs, of which some are missing, and three classes."""
    rng = np.random.default_rng(5)
    labels = rng.integers(0, 3, 600)
    matrix = rng.normal(labels[:, None] * [1, -0.5, 0.2]).astype(np.float32)
    matrix[rng.random(matrix.shape) < 0.05] = np.nan
    return matrix, labels
