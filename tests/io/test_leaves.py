"""Packed numbers, leaf lists, generated offsets and names, against ``TTree::Draw``."""

import awkward as ak
import numpy as np
import pytest
import uproot

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, open_input
from heppr.io.root import compression
from heppr.io.root.file import list_contents, open_table, read_histogram

ENTRY = np.arange(120)


@pytest.mark.parametrize("file", ["leaves.root", "generated.root", "leaves_embedded.root"])
@pytest.mark.parametrize("streamed", [False, True])
def test_values_and_names_are_those_of_draw(written_by_root, read, monkeypatch, file, streamed):
    if streamed:
        monkeypatch.setattr(compression, "PIECE_BYTES", 100)
    drawn = {name: values for name, *values in map(str.split, (written_by_root / "drawn.txt").read_text().splitlines())}
    found = read(written_by_root / file, [*drawn, "word", "label", "tag"], parts=3, size=37)
    for name, values in drawn.items():
        assert len(values) > 100
        np.testing.assert_array_equal(ak.ravel(found[name]), np.float64(values), name)
    for name in ("ranged", "others.rest", "object.counted", "pairs"):
        assert ak.num(found[name]).tolist() == (ENTRY % 4).tolist()
    assert found["word"].tolist() == found["label"].tolist() == ["w" * (entry % 5 * 70) for entry in ENTRY]
    assert found["tag"].tolist() == ["even", "odd"] * 60


def test_types(written_by_root):
    expected = {
        "ranged": "float64[]",
        "ranged16": "float32[]",
        "sized": "float32[]",
        "fixed.grid": "int32[][]",
        "fixed.flag": "uint8",
        "counted.items": "float32[]",
        "tagged.tag": "string",
        "object.fixed": "float64[][]",
    }
    with open_input(InputFile(str(written_by_root / "leaves.root"))) as reader:
        assert expected.items() <= reader.types().items()
        assert reader.has("sized[n]")


@pytest.mark.parametrize(("tree", "word"), [("plain", None), ("indexed", "TTreeIndex"), ("shuffled", "Reshuffled")])
def test_order_problem(written_by_root, tree, word):
    table = open_table(InputFile(str(written_by_root / "orders.root"), tree))
    with table.resources:
        assert word in table.order_problem if word else table.order_problem is None


def test_a_short_branch_is_no_damage(written_by_root, read):
    with pytest.raises(InputError, match="only 2 entries") as caught:
        read(InputFile(str(written_by_root / "orders.root"), "uneven"))
    assert not isinstance(caught.value, BadFileError)


def test_a_branch_with_more_entries_than_its_tree(written_by_root, read):
    with pytest.raises(InputError, match="has 6 entries, but its tree has 5"):
        read(InputFile(str(written_by_root / "orders.root"), "overfilled"))


@pytest.mark.parametrize(("file", "tree", "held"), [("orders.root", "uneven", 2), ("unusual.root", "events", 3)])
def test_not_even_the_start_of_an_incomplete_branch_is_read(written_by_root, file, tree, held):
    with open_input(InputFile(str(written_by_root / file), tree)) as reader:
        assert next(reader.between(["event"], 0, 2)).columns["event"].tolist() == [0, 1]
        with pytest.raises(InputError, match=f"'late'.* only {held} entries"):
            next(reader.between(["late"], 0, 2))


@pytest.mark.parametrize("name", ["a/b", "a:b"])
def test_an_object_with_a_slash_or_a_colon_in_its_name(written_by_root, read, name):
    path = str(written_by_root / "unusual.root")
    assert f"folder/{name}" in list_contents(path).trees
    found = read(InputFile(path, f"folder/{name}"))
    assert (found["event"].tolist(), found["word"].tolist()) == ([5], ["w"])
    assert read_histogram(path, f"folder/h{name}").values.tolist() == [0, 3, 0]


def test_an_object_without_a_name_is_not_taken_for_the_only_tree(written_by_root, read):
    assert read(written_by_root / "unnamed.root")["a"].tolist() == [4]


def test_brackets_in_a_name_are_no_dimensions(tmp_path, read, same):
    lists = ak.Array([[1.0, 2.0], []])
    columns = {"m [GeV]": np.array([1.0, 2.0]), "pt [GeV]": lists, "hits[1]": lists, "row[2]": np.eye(2, 3)}
    columns |= {f"x[{index}]": np.array([index, 7.0]) for index in (1, 0, 2)}
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("events", columns)
    found = read(tmp_path / "a.root")
    assert "x" not in found
    for name, values in columns.items():
        same(found[name], values)


@pytest.mark.parametrize("tree", ["Details", "HitStrips", "GeneratedTracks", "TrackedRays"])
def test_geant4(reference_data, read, same, tree):
    path = reference_data / "uproot-from-geant4.root"
    with uproot.open(path) as plain:
        found = read(InputFile(str(path), tree), parts=2)
        assert list(found) == plain[tree].keys()
        for name, values in found.items():
            same(values, plain[tree][name].array())


def test_leaf_list_with_an_array(reference_data, read, same):
    path = reference_data / "uproot-issue-398.root"
    with uproot.open(path) as plain:
        records = plain["orange/orange"].array(library="np")
    found = read(path)
    for name in records.dtype.names:
        same(found[f"orange.{name}"], np.ascontiguousarray(records[name]))


def test_generated_offsets(reference_data, read):
    found = read(reference_data / "uproot-small-dy-nooffsets.root", parts=2, size=99)
    assert ak.num(found["Jet_pt"]).tolist() == found["nJet"].tolist()
    assert ak.count(found["Jet_pt"]) == 2165
