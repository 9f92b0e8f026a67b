"""What leans on uproot's private parts takes effect, and gives what plain uproot gives."""

import sys

import awkward as ak
import numpy as np
import pytest
import uproot

from heppr.io import InputFile, open_input
from heppr.io.root import internals
from heppr.io.root.tree_record import TreeRecord

TREES = [
    ("NanoAODv5_sample.root", "Events", "Jet_btagDeepFlavB"),
    ("nanoAOD_2015_CMS_Open_Data_ttbar.root", "Events", "Jet_btagCSVV2"),
    ("nano_dy.root", "Events", "Jet_hadronFlavour"),
    ("nano_dy.root", "Runs", "LHEPdfSumw_"),
    ("PHYSLITE_example.root", "CollectionTree", "BTagging_AntiKt4EMPFlowAuxDyn.GN2v00_pb"),
    ("delphes_10events.root", "Delphes", "Jet.BTag"),
    ("higgs_uci_tmva.root", "dataset/TestTree", "className"),
]


@pytest.fixture(autouse=True)
def every_branch_is_built(monkeypatch):
    monkeypatch.setattr(TreeRecord, "simple", lambda self, name: None)


def branches_built(file, name):
    with open_input(file) as reader:
        assert not reader.has("pi")
        assert not reader.has("Jet_absent")
        list(reader.chunks([name]))
        return len(reader._table.branches.builder.built)


@pytest.mark.parametrize(("file", "tree", "name"), [*TREES, ("nano_dy_empty.root", "Events", "Jet_pt")])
def test_only_needed_branches_are_built(reference_data, file, tree, name):
    assert 1 <= branches_built(InputFile(str(reference_data / file), tree), name) <= 4


def test_only_needed_branches_are_built_in_uproots_files(tmp_path):
    before = dict(uproot.classes), uproot.compression._DecompressZLIB.library
    with uproot.recreate(tmp_path / "wide.root") as file:
        file.mktree("events", {f"x{index}": ak.Array([[1.0], []]) for index in range(40)})
    assert branches_built(InputFile(str(tmp_path / "wide.root")), "x30") == 2
    assert (uproot.classes, uproot.compression._DecompressZLIB.library) == before


@pytest.mark.parametrize(("file", "tree", "name"), TREES)
def test_trees_equal_plain_uproot(reference_data, read, same, file, tree, name):
    source = InputFile(str(reference_data / file), tree)
    with open_input(source) as reader, uproot.open(reference_data / file) as plain:
        types = reader.types()
        branches = {branch.name: branch for branch in plain[tree].values()}
        assert {key for key, branch in branches.items() if type(branch.interpretation) is uproot.AsDtype} - set(
            types
        ) <= {key for key, branch in branches.items() if not branch.top_level or len(branch.branches)}
        known = [key for key in types if key in branches]
        # Some of each type, from the back, so that whatever a branch points to has not been built yet.
        names = list({name: None} | dict.fromkeys([*{types[key]: key for key in known}.values(), *known[::-50]]))
        for key, values in read(source, names, parts=2, size=3000).items():
            same(values, branches[key].array())


@pytest.mark.parametrize("file", ["nano_dy_rntuple.root", "nano_dy.parquet"])
def test_other_formats_equal_the_tree(reference_data, read, file):
    with uproot.open(reference_data / "nano_dy.root") as plain:
        names = [*plain["Events"].keys()[::40], "nJet", "Jet_pt", "Jet_hadronFlavour", "genWeight", "event"]
        for name, values in read(reference_data / file, names, parts=3, size=7).items():
            assert ak.array_equal(
                ak.values_astype(values, np.float64),
                ak.values_astype(plain["Events"][name].array(), np.float64),
                equal_nan=True,
            ), name


def fail(*arguments, **keywords):
    raise AttributeError("uproot has changed")


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setitem(sys.modules, "heppr.io.root.internals", None),
        lambda patch: patch.setattr(internals._LazyArray, "read_members", fail),
        lambda patch: patch.setattr(internals, "read_object_any", fail),
        lambda patch: patch.setattr(internals.BranchBuilder, "__contains__", dict.__contains__),
    ],
    ids=["on import", "on opening", "on building a branch", "silently"],
)
def test_plain_uproot_takes_over_if_its_internals_change(tmp_path, read, monkeypatch, change):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("events", {"x": np.array([1.0, 2.0]), "jets": ak.Array([[1.0, 2.0], []])})
    change(monkeypatch)
    assert read(tmp_path / "a.root", ["jets"])["jets"].tolist() == [[1, 2], []]
    assert list(read(tmp_path / "a.root")) == ["x", "njets", "jets"]
