"""Every use of uproot's private parts takes effect, and plain uproot takes over if they change.

A failure of a test that is named ``test_uproot_still_...`` means that a new uproot has changed them.
"""

import awkward as ak
import numpy as np
import pytest
import uproot
from uproot.deserialization import DeserializationError

from heppr.errors import InputError
from heppr.io import InputFile, list_contents, open_input
from heppr.io.root import pages, wide_trees

TREES = [
    ("NanoAODv5_sample.root", "Events", "Jet_btagDeepFlavB"),
    ("nanoAOD_2015_CMS_Open_Data_ttbar.root", "Events", "Jet_btagCSVV2"),
    ("nano_dy.root", "Events", "Jet_hadronFlavour"),
    ("nano_dy.root", "Runs", "LHEPdfSumw_"),
    ("PHYSLITE_example.root", "CollectionTree", "BTagging_AntiKt4EMPFlowAuxDyn.GN2v00_pb"),
    ("delphes_10events.root", "Delphes", "Jet.BTag"),
    ("higgs_uci_tmva.root", "dataset/TestTree", "className"),
]


@pytest.fixture
def tried_again():
    wide_trees.can_pass_over_branches.cache_clear()
    yield
    wide_trees.can_pass_over_branches.cache_clear()


def branches_built(file, name):
    with open_input(file) as reader:
        assert not reader.has("pi")
        assert not reader.has("Jet_absent")
        list(reader.chunks([name]))
        return len(reader._table._metadata.tree.branches)


@pytest.mark.parametrize(("file", "tree", "name"), [*TREES, ("nano_dy_empty.root", "Events", "Jet_pt")])
def test_only_needed_branches_are_built_in_real_files(reference_data, file, tree, name):
    assert 1 <= branches_built(InputFile(str(reference_data / file), tree), name) <= 4


@pytest.mark.parametrize(("name", "built"), [("x", 1), ("jets", 2), ("vector", 1), ("split.fCoordinates.fX", 1)])
def test_uproot_still_builds_single_branches_of_roots_files(written_by_root, name, built):
    assert branches_built(InputFile(str(written_by_root / "tree_505.root")), name) == built


def test_uproot_still_builds_single_branches_of_its_own_files(tmp_path):
    before = dict(uproot.classes), uproot.compression._DecompressZLIB.library
    with uproot.recreate(tmp_path / "wide.root") as file:
        file.mktree("events", {f"x{index}": ak.Array([[1.0], []]) for index in range(40)})
    assert branches_built(InputFile(str(tmp_path / "wide.root")), "x30") == 2
    assert (uproot.classes, uproot.compression._DecompressZLIB.library) == before


def test_uproot_still_passes_over_drawing_attributes_that_it_does_not_know(written_by_root, read, monkeypatch):
    path = written_by_root / "tree_505.root"
    with uproot.open(path) as plain:
        expected = plain["events"]["x"].array()
    monkeypatch.setattr(uproot.classes["TAttMarker"], "known_versions", {})
    monkeypatch.setattr(uproot.ReadOnlyFile, "streamers", property(fail))
    assert ak.array_equal(read(path, ["x"])["x"], expected)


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
        lambda patch: patch.setattr(wide_trees._ListReader, "read", fail),
        lambda patch: patch.setattr(wide_trees._ListReader, "read", uproot.classes["TObjArray"].read),
        lambda patch: patch.setattr(wide_trees.UnreadBranches, "build", fail),
        lambda patch: patch.setattr(wide_trees._Pointers, "__contains__", dict.__contains__),
    ],
    ids=["on opening", "lists are read anyway", "on building a branch", "pointers are not followed"],
)
def test_uproot_builds_all_branches_if_its_internals_change(
    written_by_root, read, monkeypatch, caplog, tried_again, change
):
    path = written_by_root / "tree_505.root"
    expected = read(path)
    wide_trees.can_pass_over_branches.cache_clear()
    change(monkeypatch)
    assert ak.to_list(read(path)) == ak.to_list(expected)
    assert branches_built(InputFile(str(path)), "x") == 15
    assert "open slowly" in caplog.text


def test_uproot_builds_all_branches_if_one_does_not_fit_its_model(written_by_root, read, monkeypatch):
    def misfit(self, start):
        raise DeserializationError("other members", None, None, {}, "")

    assert wide_trees.can_pass_over_branches()
    monkeypatch.setattr(wide_trees.UnreadBranches, "build", misfit)
    assert read(written_by_root / "tree_505.root", ["x"])["x"][:3].tolist() == [0, 0.5, 1]


def test_uproot_still_lists_its_keys(written_by_root):
    assert list_contents(str(written_by_root / "unusual.root")).trees == ["events", "folder/a/b", "folder/a:b"]


def test_keys_are_found_by_name_without_that_list(written_by_root, read, monkeypatch):
    class PublicFolder:
        def __init__(self, folder):
            self.key, self.keys = folder.key, folder.keys

    usual = uproot.ReadOnlyFile.root_directory
    monkeypatch.setattr(uproot.ReadOnlyFile, "root_directory", property(lambda file: PublicFolder(usual.fget(file))))
    path = str(written_by_root / "others.root")
    assert list_contents(path).trees == ["bare", "tuple", "doubles"]
    assert read(InputFile(path, "tuple;1"))["b"].tolist() == [2]


def test_uproot_still_lists_pages(written_by_root):
    with uproot.open(written_by_root / "ntuple_505.root") as file:
        assert len(pages.page_lists(file["events"])) == 3


def test_uproot_reads_every_field_without_those_lists(written_by_root, read, monkeypatch):
    expected = read(written_by_root / "ntuple_505.root")
    monkeypatch.setattr("heppr.io.root.rntuple.page_lists", lambda ntuple: None)
    monkeypatch.setattr(pages.Pages, "__init__", fail)
    for name, values in read(written_by_root / "ntuple_505.root", parts=2, size=99).items():
        assert ak.array_equal(values, expected[name], equal_nan=True), name
    with pytest.raises(InputError, match="field 'late'"):
        read(written_by_root / "merged.root", ["late"])
