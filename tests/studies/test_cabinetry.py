"""One search, stated in heppr and in cabinetry, gives the same templates and the same results."""

import json

import numpy as np
import pyhf
import pytest
from benchmarks import simulation
from benchmarks.peers import same_search
from jobs import run, write_root
from numpy.testing import assert_allclose
from random_models import pyhf_cls, pyhf_statistic

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("cabinetry"), np.random.default_rng(0)
    paths = []
    for name in ("signal0", "signal1", *(f"group{index}" for index in range(5))):
        columns = simulation.analysis(rng, 30_000, name)
        # cabinetry multiplies in the precision of the branches.
        paths.append(write_root(folder / f"{name}.root", Events={key: columns[key].astype(float) for key in columns}))
    files = same_search.by_process(paths)
    return run(same_search.for_heppr(files), folder), same_search.workspace_by_cabinetry(files, folder / "histograms")


def templates(workspace):
    """Each sample's yields, their errors, and the yields at ±1σ of each parameter, however it is split up."""
    found = {}
    for channel in workspace["channels"]:
        for sample in channel["samples"]:
            where, nominal = (channel["name"], sample["name"]), np.array(sample["data"])
            found[*where, "nominal"] = nominal
            for modifier in sample["modifiers"]:
                key, data = (*where, modifier["name"]), modifier["data"]
                if modifier["type"] == "staterror":
                    found[key] = data
                elif modifier["type"] == "histosys":
                    found[key] = found.get(key, nominal) / nominal * np.array([data["hi_data"], data["lo_data"]])
                elif modifier["type"] == "normsys":
                    found[key] = found.get(key, nominal) * np.array([[data["hi"]], [data["lo"]]])
    return found


def test_the_templates_agree(both):
    results, workspace = both
    ours, theirs = templates(json.loads((results.output / "workspace.json").read_bytes())), templates(workspace)
    assert ours.keys() == theirs.keys()
    for key, yields in ours.items():
        # For a side that is not given, cabinetry mirrors the rate and the shape apart.
        given = 0 if key[-1] == "shower" else slice(None)
        assert_allclose(yields[given], theirs[key][given], rtol=1e-9, err_msg=str(key))


def test_the_significance_and_the_limits_agree(both):
    results, workspace = both
    fit, model = results["fit"]["bdt"][same_search.SIGNAL]["asymptotic"], pyhf.Workspace(workspace).model()
    assert fit["significance"] == pytest.approx(pyhf_statistic(model, 1, 0) ** 0.5, rel=0.02)
    # The limit of cabinetry's model, where CLs is 5%, lies within 2% of heppr's.
    assert pyhf_cls(model, 0.98 * fit["limit"][2], 0) > 0.05 > pyhf_cls(model, 1.02 * fit["limit"][2], 0)
