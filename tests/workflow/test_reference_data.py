"""Real files with known answers."""

import jobs
import numpy as np
import pytest

from heppr import CutScan, DataError


def aucs(results):
    return {name: each["auc"]["value"] for name, each in results["discriminants"].items()}


def flavours(files, discriminants, signal=5, label="Jet_hadronFlavour", **more):
    classes = {"signal": {"cut": f"{label} == {signal}"}, "background": {"cut": f"{label} == 0"}}
    return {"files": files, "discriminants": discriminants} | classes | more


def test_tmva(reference_data, tmp_path):
    config = {
        "files": f"{reference_data}/higgs_uci_tmva.root:dataset/TestTree",
        "weight": "weight",
        "signal": {"cut": 'className == "Signal"'},
        "background": {"cut": 'className == "Background"'},
        "discriminants": ["DNN_CPU", "PyKeras", "BDT"],
        "working_points": [{"background_efficiency": each} for each in (0.01, 0.1, 0.3)],
        "train": {"tree": "dataset/TrainTree"},
    }
    results = jobs.run(config, tmp_path)
    found = results["discriminants"]
    assert list(aucs(results).values()) == pytest.approx([0.765284, 0.760806, 0.758379], abs=1e-6)
    trained = [each["overtraining"]["train_auc"]["value"] for each in found.values()]
    assert trained == pytest.approx([0.784779, 0.765552, 0.763856], abs=1e-6)
    efficiencies = [point["signal_efficiency"]["value"] for point in found["DNN_CPU"]["working_points"]]
    assert efficiencies == pytest.approx([0.125, 0.401, 0.679], abs=0.003)


@pytest.mark.parametrize(
    ("file", "signal", "score", "unweighted", "weighted"),
    [
        ("NanoAODv5_sample.root", 5, "Jet_btagDeepFlavB", 0.916211, 0.916758),
        ("NanoAODv5_sample.root", 5, "Jet_btagCSVV2", 0.886348, 0.887077),
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", 5, "Jet_btagCSVV2", 0.764248, 1.189210),
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", 5, "Jet_btagDeepFlavB", 0.5, 0.5),
        ("nano_dy.root", 4, "Jet_btagDeepFlavB", 0.466480, -0.630423),
        ("nano_dy_rntuple.root", 4, "Jet_btagDeepFlavB", 0.466480, -0.630423),
        ("nano_dy.parquet", 4, "Jet_btagDeepFlavB", 0.466480, -0.630423),
    ],
)
def test_nanoaod(reference_data, tmp_path, file, signal, score, unweighted, weighted):
    config = flavours(
        str(reference_data / file), score, signal, **({"tree": "Events"} if file.endswith("root") else {})
    )
    assert aucs(jobs.run(config, tmp_path))[score] == pytest.approx(unweighted, abs=1e-6)
    results = jobs.run(config | {"weight": "genWeight"}, tmp_path)
    assert aucs(results)[score] == pytest.approx(weighted, abs=1e-6)
    assert ("out_of_range" in jobs.codes(results)) == (not 0 <= weighted <= 1)
    assert ("constant" in jobs.codes(results)) == (weighted == 0.5)


def test_jets_are_counted(reference_data, tmp_path):
    config = flavours(f"{reference_data}/NanoAODv5_sample.root:Events", "Jet_btagDeepFlavB")
    config["background"] = [
        {"name": name, "cut": f"Jet_hadronFlavour == {code}"} for name, code in (("c", 4), ("light", 0))
    ]
    results = jobs.run(config, tmp_path)
    assert [each["entries"] for each in results["samples"].values()] == [1862, 850, 6308]
    light = results["discriminants"]["Jet_btagDeepFlavB"]["by_background"]["light"]
    assert light["auc"]["value"] == pytest.approx(0.916211, abs=1e-6)


def test_an_empty_file_and_the_runs_tree(reference_data, tmp_path):
    files = [str(reference_data / name) for name in ("nano_dy_empty.root", "nano_dy.root")]
    config = flavours(files, "Jet_btagDeepFlavB", 4, tree="Events", weight="genWeight")
    assert aucs(jobs.run(config, tmp_path))["Jet_btagDeepFlavB"] == pytest.approx(-0.630423, abs=1e-6)
    config |= {"files": files[1], "luminosity": 1, "sum_of_weights": {"tree": "Runs", "expression": "genEventSumw_"}}
    for role in ("signal", "background"):
        config[role]["cross_section"] = 1
    assert jobs.run(config, tmp_path)["samples"]["signal"]["factor"] == pytest.approx(1000 / 15166686735.858717)


def test_physlite(reference_data, tmp_path):
    taggers = [f"BTagging_AntiKt4EMPFlowAuxDyn.{name}_pb" for name in ("GN2v00", "DL1dv01")]
    label = "AnalysisJetsAuxDyn.HadronConeExclTruthLabelID"
    config = flavours(f"{reference_data}/PHYSLITE_example.root:CollectionTree", taggers, label=label)
    results = jobs.run(config, tmp_path)
    assert list(aucs(results).values()) == pytest.approx([1, 0.047727], abs=1e-6)
    assert results["processes"]["signal"]["before_cuts"]["entries"] == 1
    assert "inverted" in jobs.codes(results)
    # The one b jet's event has a negative weight.
    with pytest.raises(DataError, match=r"sum to -7\.264"):
        jobs.run(config | {"weight": "EventInfoAuxDyn.mcEventWeights[0]"}, tmp_path)


def test_delphes(reference_data, tmp_path):
    config = flavours(f"{reference_data}/delphes_10events.root:Delphes", "Jet.BTag", label="Jet.Flavor")
    config |= {"background": {"cut": "Jet.Flavor != 5"}, "working_points": {"threshold": 1}}
    found = jobs.run(config, tmp_path)["discriminants"]["Jet.BTag"]
    point = found["working_points"][0]
    assert found["auc"]["value"] == 0.6875
    assert point["confusion_matrix"] == {"tp": 9, "fp": 0, "fn": 15, "tn": 36}
    limit = 1 / (1 - 0.15865 ** (1 / 36))
    assert point["inverse_background_efficiency"] == {"value": None, "low": pytest.approx(limit), "high": None}


def test_stored_histograms(reference_data, tmp_path):
    def samples(*names, **more):
        return [{"name": name, "histogram": f"vhbb_Zee_SR_gt400_13TeV/{name}", "scale": 1} | more for name in names]

    config = {
        "files": str(reference_data / "vhbb_Zee_SR_gt400.root"),
        "signal": samples(
            "ZH_lep_PTV_250_400_hbb",
            "ZH_lep_PTV_GT400_hbb",
            "ggZH_lep_PTV_250_400_hbb",
            "ggZH_lep_PTV_GT400_hbb",
            group="VH",
        ),
        "background": samples("Zj1b", "Zj0b_c", "Zj0b_udsg", "VVLF", "Zj2b", "VVHF"),
    }
    results = jobs.run(config, tmp_path)
    scan = results.scan()
    assert isinstance(scan, CutScan)
    assert (scan.tp[-1], scan.fp[-1], scan.auc) == pytest.approx((0.556176, 12.769901, 0.859455), abs=1e-6)
    s, b = (np.diff(each)[np.diff(scan.fp) > 0] for each in (scan.tp, scan.fp))
    assert np.sqrt(2 * ((s + b) * np.log1p(s / b) - s).sum()) == pytest.approx(0.582948, abs=1e-6)
    assert "binning" in jobs.codes(results)


def test_ftag(reference_data, tmp_path):
    config = flavours(
        str(reference_data / "ftag_mock_jets.h5"), "MockTagger_pb", label="HadronConeExclTruthLabelID", tree="jets"
    )
    assert aucs(jobs.run(config, tmp_path))["MockTagger_pb"] == pytest.approx(0.644338, abs=1e-6)


def test_fact_regression(reference_data, tmp_path):
    config = {
        "files": str(reference_data / "fact_gammas.hdf5"),
        "tree": "events",
        "target": "corsika_evt_header_total_energy",
    }
    found = jobs.run(config | {"predictions": "gamma_energy_prediction"}, tmp_path)["regression"][
        "gamma_energy_prediction"
    ]
    assert (found["rmse"]["value"], found["r2"]["value"]) == pytest.approx((1176.7628, 0.731004), rel=1e-6)


@pytest.mark.parametrize(("weight", "expected"), [("1", [0.730804, 0.697059]), ("Weight", [0.823774, 0.680000])])
def test_higgsml(reference_data, tmp_path, weight, expected):
    config = {
        "files": f"{reference_data}/higgsml_*.csv",
        "weight": weight,
        "signal": {"cut": 'Label == "s"'},
        "background": {"cut": 'Label == "b"'},
        "discriminants": [{"name": "DER_mass_transverse_met_lep", "signal_is": "low"}, "DER_mass_MMC"],
    }
    assert list(aucs(jobs.run(config, tmp_path)).values()) == pytest.approx(expected, abs=1e-6)
