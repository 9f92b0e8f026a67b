"""Simulated events as a hardware trigger sees them, with the leading jet of two algorithms."""

import numpy as np

from heppr.columns import Array, Floats


def _measured(pt: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """Return what each algorithm makes of a jet. The plain cone also collects the pile-up around it."""
    seen = pt + rng.normal(0, 0.9 * np.sqrt(pt))
    return {
        "cone_pt": np.maximum(0.9 * seen + rng.gamma(1.5, 13, len(pt)), 0),
        "network_pt": np.maximum(seen + rng.normal(0, 4, len(pt)), 0),
    }


def trigger_files(seed: int = 11) -> dict[str, dict[str, dict[str, Array]]]:
    """Return the trees of each file that ``trigger.yaml`` reads. Only the signal knows its true jet."""
    rng = np.random.default_rng(seed)
    true_pt = 20 + rng.gamma(2.5, 50, 20_000)
    signal = _measured(true_pt, rng) | {"gen_pt": true_pt}
    zero_bias = _measured(15 * (1 + rng.pareto(3.4, 200_000)), rng)
    return {
        name: {"Events": {branch: values.astype(np.float32) for branch, values in branches.items()}}
        for name, branches in (("trigger_signal.root", signal), ("zero_bias.root", zero_bias))
    }
