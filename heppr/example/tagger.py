"""Simulated jets with the flavour probabilities of two taggers."""

import numpy as np

from heppr.columns import Array

_FLAVOURS = np.array([5, 4, 0], np.int32)
_SHARES = (0.3, 0.2, 0.5)
_MEAN_PT = np.array([62.0, 52.0, 40.0])
_ETA_WIDTH = np.array([1.2, 1.35, 1.6])
# Where b, c and light jets lie in the plane of two features, such as a vertex's displacement and mass.
_CENTRES = np.array([[3.3, 1.3], [1.9, -0.7], [0.0, 0.0]])
_NOISE = {"GN2": 0.2, "DL1": 0.6}


def simulate_jets(count: int = 50_000, seed: int = 7) -> dict[str, Array]:
    """Return the branches. The flavours differ in their spectra, and how well a jet is tagged depends on those."""
    rng = np.random.default_rng(seed)
    flavour = rng.choice(3, count, p=_SHARES)
    pt = 20 + rng.exponential(_MEAN_PT[flavour])
    eta = 2.5 * np.tanh(rng.normal(0, _ETA_WIDTH[flavour]) / 2)
    width = 0.85 + 0.15 * np.log(pt / 90) ** 2 + 0.03 * eta**2
    features = _CENTRES[flavour] + width[:, None] * rng.normal(size=(count, 2))
    branches = {"pt": pt, "eta": eta}
    for tagger, noise in _NOISE.items():
        seen = features + rng.normal(0, noise, (count, 2))
        distances = np.square(seen[:, None] - _CENTRES).sum(axis=2)
        likelihoods = np.exp(-distances / (2 * (width**2 + noise**2))[:, None])
        probabilities = likelihoods / likelihoods.sum(axis=1, keepdims=True)
        branches |= {f"{tagger}_p{name}": values for name, values in zip("bcu", probabilities.T, strict=True)}
    return {name: values.astype(np.float32) for name, values in branches.items()} | {"flavour": _FLAVOURS[flavour]}


def tagger_files() -> dict[str, dict[str, dict[str, Array]]]:
    """Return the trees of each file that ``tagger.yaml`` reads."""
    return {"tagger.root": {"Jets": simulate_jets()}}
