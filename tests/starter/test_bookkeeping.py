"""What `heppr init` must not take for a score, a target or a training set."""

import re

import awkward as ak
import jobs
import numpy as np
import pytest

from heppr.starter import propose_config


def draft(*files):
    return re.sub("#.*", "", propose_config(*files))


@pytest.mark.parametrize("name", ["Event.CrossSection", "xsec", "mcChannelNumber", "LHE_HT"])
def test_bookkeeping_is_no_discriminant_and_sweights_are_found(tmp_path, name):
    rng, files = np.random.default_rng(0), []
    for file, mean in (("sig.root", 1), ("bkg.root", 0)):
        columns = {name: rng.normal(mean, 0.01, 400), "ht": rng.normal(mean, 1, 400), "nsig_sw": rng.random(400)}
        files.append(jobs.write_root(tmp_path / file, events=columns))
    text = draft(*files)
    assert name not in text
    assert "weight: nsig_sw" in text


def test_a_particle_code_is_no_target(tmp_path):
    code = np.tile([-13, 13], 200)
    energy = np.linspace(1, 100, 400)
    columns = {"MCParticleType": code, "RecoPIDcode": code, "true_energy": energy, "reco_energy": 1.1 * energy}
    assert "target: true_energy" in draft(jobs.write_root(tmp_path / "b.root", events=columns))


@pytest.mark.parametrize("is_copy", [True, False])
def test_a_train_tree_that_copies_the_test_tree_is_no_training_set(tmp_path, is_copy):
    rng, classes = np.random.default_rng(0), np.arange(200) % 2
    names = ak.Array([("Signal", "Background")[number] for number in classes])
    test = {"classID": classes, "className": names, "weight": np.ones(200), "BDT": rng.normal(-classes)}
    train = test if is_copy else test | {"BDT": rng.normal(-classes)}
    text = draft(jobs.write_root(tmp_path / "tmva.root", TestTree=test, TrainTree=train))
    assert "BDT" in text
    assert ("train:" in text) != is_copy
