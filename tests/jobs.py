"""Writing small inputs, and running jobs on them."""

import warnings

import awkward as ak
import numpy as np
import uproot

import heppr


def write_root(path, **trees):
    """Write TTrees from dicts of arrays."""
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            types = {
                key: each.type.content if isinstance(each, ak.Array) else each.dtype for key, each in columns.items()
            }
            tree = file.mktree(name, types)
            length = len(next(iter(columns.values())))
            for start in range(0, length, 20_000):
                tree.extend({key: each[start : start + 20_000] for key, each in columns.items()})
    return str(path)


def run(config, folder, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", heppr.HepprWarning)
        return heppr.run(config, **{"output": folder and folder / "out", "no_plots": True} | options)


def codes(results):
    return {notice.code for notice in results.notices}


def events(size, shift, seed):
    """Two scores, a variable to cut on, and weights of either sign."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(shift, 1, size)
    return {
        "a": np.tanh(latent / 2).astype(np.float32),
        "b": latent + rng.normal(0, 0.5, size),
        "pt": (20 + rng.exponential(40, size)).astype(np.float32),
        "w": rng.lognormal(0, 0.3, size) * np.where(rng.random(size) < 0.1, -1, 1),
        "event": np.arange(size) + 10**7 * seed,
    }


def numbers(document):
    """Every number of the results, by its path. Provenance is left out."""

    def walk(value, path):
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(item, f"{path}/{key}")
        elif not isinstance(value, str):
            yield path, value

    return dict(walk({key: value for key, value in document.items() if key != "provenance"}, ""))


def assert_same_numbers(first, second, values=1e-12, bounds=1e-7):
    """Bounds come from numerical derivatives, which magnify the rounding of sums."""
    first, second = numbers(first), numbers(second)
    assert first.keys() == second.keys()
    for path, value in first.items():
        if value is None or second[path] is None:
            assert value is second[path], path
        else:
            tolerance = bounds if path.endswith(("low", "high", "p_value", "shift")) else values
            assert abs(value - second[path]) <= tolerance * max(abs(value), 1), path


def analyse(config):
    """Run without writing anything, which is what toys need."""
    return run(config, None, output=False, workers=1).analysis
