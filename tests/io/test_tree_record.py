"""The names, trees and branches that are read without uproot are those that uproot finds."""

import subprocess
import sys

import awkward as ak
import numpy as np
import pytest
import uproot

from heppr.errors import BadFileError
from heppr.io import InputFile, open_input
from heppr.io.root.file import _opened
from heppr.io.root.tree_record import TreeRecord


def simple_branches(path, tree, read, same):
    """Compare a tree with uproot's, and return the types of the branches that needed no uproot."""
    with _opened(str(path)) as directory, uproot.open(path) as plain:
        assert directory.classes() == plain.classnames(cycle=False)
        assert all(directory.key(name).position == plain.key(name).fSeekKey for name in plain)
        key, expected = directory.key(tree), plain[tree]
        record = TreeRecord(directory.record(key), key)
        assert (record.entries, record.weight) == (expected.num_entries, expected.member("fWeight"))
        assert record.bits & 0xFF_FFFF == expected.member("@fBits") & 0xFF_FFFF
        last_of_type = {}
        for branch in expected.branches:
            if found := record.simple(branch.name):
                baskets, _ = found
                assert baskets.edges == branch.entry_offsets
                assert baskets.positions == branch.member("fBasketSeek")[: branch.num_baskets].tolist()
                assert baskets.sizes == branch.member("fBasketBytes")[: branch.num_baskets].tolist()
                last_of_type[branch.typename] = branch.name
        for name, values in read(InputFile(str(path), tree), list(last_of_type.values()), parts=2).items():
            same(values, expected[name].array())
    return set(last_of_type)


@pytest.mark.parametrize(
    ("file", "tree", "types"),
    [
        ("nano_dy.root", "Events", {"float", "bool", "uint64_t", "float[]", "int32_t[]", "uint8_t[]", "bool[]"}),
        ("nano_dy_empty.root", "Events", {"float", "float[]"}),
        ("NanoAODv5_sample.root", "Events", {"float", "float[]"}),
        ("higgs_uci_tmva.root", "dataset/TestTree", {"float", "int32_t"}),
        ("PHYSLITE_example.root", "CollectionTree", {"std::vector<float>", "std::vector<int32_t>"}),
    ],
)
def test_real_files(reference_data, read, same, file, tree, types):
    assert types <= simple_branches(reference_data / file, tree, read, same)


@pytest.mark.parametrize(
    ("file", "tree", "types"),
    [
        ("tree_101.root", "events", {"float", "float[]", "std::vector<float>", "std::vector<bool>"}),
        ("updated.root", "events", {"float"}),
        ("others.root", "tuple;1", {"float"}),
    ],
)
def test_files_written_by_root(written_by_root, read, same, file, tree, types):
    assert types <= simple_branches(written_by_root / file, tree, read, same)


@pytest.fixture
def small_file(tmp_path):
    with uproot.recreate(tmp_path / "a.root", compression=None) as file:
        file.mktree("deep/events", {"x": np.array([1.0, 2.0]), "jets": ak.Array([[1.0, 2.0], []])})
        file["é" * 200] = "a name of more than 255 bytes"
    return tmp_path / "a.root"


def test_a_file_written_by_uproot(small_file, read, same):
    assert simple_branches(small_file, "deep/events", read, same) == {"double", "int32_t", "double[]"}


def test_common_branches_do_not_wait_for_uproot(small_file):
    code = f"""
import sys
from heppr.io import InputFile, open_input
with open_input(InputFile({str(small_file)!r})) as reader:
    print(reader.has("pi"), next(reader.chunks(["x", "jets"])).length, "uproot" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "2", "False"]


def test_a_corrupt_list_of_keys(small_file):
    with uproot.open(small_file) as plain:
        start = plain.fSeekKeys
    data = bytearray(small_file.read_bytes())
    count = start + int.from_bytes(data[start + 14 : start + 16])
    data[count : count + 4] = b"\x7f\xff\xff\xff"
    small_file.write_bytes(data)
    with pytest.raises(BadFileError, match=r"a\.root, which may be damaged"):
        open_input(InputFile(str(small_file)))
