import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pyhf
import pytest
from datacards import Card
from numpy.testing import assert_allclose
from random_models import asimov_data, channel, random_model, template

from heppr.errors import DataError
from heppr.metrics.likelihood.expected import expected
from heppr.metrics.likelihood.model import LogNormal, Model
from heppr.metrics.likelihood.prepare import prepare
from heppr.studies.fit.datacard import write_datacard
from heppr.studies.fit.workspace import workspace


def exported(model, folder, **options):
    model = prepare(model)
    result = expected(model, impacts=False)
    write_datacard(model, result, folder / "datacard.txt", **options)
    spec = json.loads(json.dumps(workspace(model, result), allow_nan=False))
    return pyhf.Workspace(spec), Card(folder / "datacard.txt")


def awkward_model():
    """A process that is negative in a bin, one that is absent from a region, and a variation that empties one."""
    region = channel(
        template("H", [1, 4], [0.01, 0.02], jes=([1.1, 4.5], None)),
        template("top", [50, 8], [5, 2], jes=([55, 9], [46, 8])),
        template("W", [6, -1], [2, 3], jes=([7, -2], [0, 0])),
        unseen=np.array([0, 4.0]),
    )
    control = channel(
        template("H", [0]), template("top", [900], [90]), template("W", [0]), name="CR", observed=np.array([870])
    )
    return Model((region, control), (LogNormal("xs", 0.06, ("H", "W")),), 0.1, ("top",))


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_card_and_workspace_expect_the_same(seed, tmp_path):
    model = awkward_model() if seed is None else random_model(np.random.default_rng(seed), bins=(4, 3, 1), free=2)
    spec, card = exported(model, tmp_path)
    reference = spec.model()
    scalars = {name for name, kind in reference.config.modifiers if kind != "staterror"} - {"mu"}
    assert scalars == set(card.uncertainties) | {row[0] for row in card.free}
    for name in [None, *scalars]:
        for value in (0.5, 2) if name and name.startswith("norm_") else (-1, 1):
            parameters = reference.config.suggested_init()
            if name:
                parameters[reference.config.par_slice(name)] = [value]
            yields = np.concatenate([card.yields(region, name, value) for region in reference.config.channels])
            assert_allclose(yields, reference.expected_actualdata(parameters), rtol=1e-9)
    assert card.statistics == [["*", "autoMCStats", "0"]] * model.simulation_uncertainty
    for region in model.channels:
        assert_allclose(card.shape(region.name, "data_obs").values(), spec.observations[region.name])
        backgrounds = [each for each in card.columns if each[0] == region.name and each[1] not in card.signals]
        assert_allclose(sum(card.shape(*each).variances() for each in backgrounds), region.variance)
        if model.simulation_uncertainty:
            widths = reference.config.param_set(f"staterror_{region.name}").width()
            assert_allclose(widths, np.sqrt(region.variance) / region.background)


def test_observations_are_the_counts_or_else_the_background(tmp_path):
    spec, card = exported(awkward_model(), tmp_path, comment="partial\nrate 3")
    assert spec.observations == {"SR": [56, 7], "CR": [870]}
    assert card.text.startswith("# partial\n# rate 3\n")
    assert "In SR, data_obs is the expected background" in card.text
    assert "In CR, data_obs" not in card.text
    assert "W is negative in bin 2" in card.text
    assert card.signals == {"H"}


def test_any_text_serves_as_a_name(tmp_path):
    variations = ["mu", "lumi", "r", "a b", "a/b", "b", "1", "τ", "norm_tt", "background_uncertainty", "x\n# $MASS"]
    processes = ["tt", "tt_a", "TT", "t t̄", "data_obs", "tt_bUp", "2", "$CHANNEL"]
    varied = {name: ([10 + position, 6], None) for position, name in enumerate(variations)}
    backgrounds = [template(name, [20, 5], [1, 1], **varied) for name in processes]
    regions = [channel(template("m = 3", [1, 4]), *backgrounds, name=name) for name in ("1/b", "1/c", "1 b", "*")]
    spec, card = exported(Model(tuple(regions), free=("tt",)), tmp_path)
    names = [*card.channels, *{name for _, name in card.columns}, *card.uncertainties, card.free[0][0]]
    assert all(re.fullmatch(r"[A-Za-z]\w*", name) for name in names)
    assert len({name.lower() for name in names} - {"r", "data_obs"}) == 4 + 9 + 11 + 1
    assert len(card.histograms) == 4 * (2 + 8 * (1 + 2 * 11))
    config = spec.model().config
    assert set(config.samples) == {"m = 3", *processes}
    assert config.npars == 1 + 1 + 11 + 4 * 2


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e-3, 30])
def test_pyhf_finds_the_limit_within_the_bounds_of_the_workspace(scale):
    region = channel(template("H", [scale, 4 * scale]), template("top", [50, 8]))
    model = prepare(Model((region,), background_uncertainty=0.2))
    result = expected(model)
    reference = pyhf.Workspace(workspace(model, result)).model()
    _, limits = pyhf.infer.intervals.upper_limits.upper_limit(asimov_data(reference, 0)[0], reference)
    assert_allclose(limits, result.asymptotic.limit, rtol=5e-3)


def test_only_the_bounds_that_the_fit_nears_are_widened():
    region = channel(template("H", [900, 0]), template("top", [1000, 1000], jes=([1100, 1000], None)))
    model = prepare(Model((region,), (LogNormal("xs", 0.1, ("H",)),)))
    config = pyhf.Workspace(workspace(model, expected(model))).model().config
    bounds = dict(zip(config.par_names, config.suggested_bounds(), strict=True))
    assert bounds["jes"][1] > 9
    assert tuple(bounds["xs"]) == (-5, 5)


def test_a_model_without_background_or_signal_is_refused(tmp_path):
    empty = prepare(Model((channel(template("H", [1]), template("top", [0])),)))
    with pytest.raises(DataError, match="no model to export"):
        workspace(empty, expected(empty))
    with pytest.raises(DataError, match="no model to export"):
        write_datacard(empty, expected(empty), tmp_path / "card.txt")
    control = prepare(replace(awkward_model(), channels=awkward_model().channels[1:]))
    with pytest.raises(DataError, match="needs a signal"):
        write_datacard(control, expected(control), tmp_path / "card.txt")
    assert not list(tmp_path.iterdir())


def test_root_reads_the_shapes(root_python, tmp_path):
    exported(awkward_model(), tmp_path)
    script = "import ROOT; f = ROOT.TFile('shapes.root'); h = f.Get('SR/top'); print(h.Integral(), h.GetBinError(2))"
    output = subprocess.run([root_python, "-c", script], cwd=tmp_path, capture_output=True, check=True, text=True)
    assert_allclose([float(each) for each in output.stdout.split()], [57, 3])
