import subprocess
import sys
import tracemalloc
from pathlib import Path

import awkward as ak
import boost_histogram as bh
import numpy as np
import pytest
import uproot

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, list_contents, open_input, read_histogram
from heppr.io.root import compression
from heppr.io.root.basket_index import cheap_edges

ENTRY = np.arange(3000)
ROWS = (ENTRY[:, None] + np.arange(3)).astype(np.float32)
JETS = ak.values_astype(ak.Array([row[: i % 4] for i, row in enumerate(ROWS.tolist())]), np.float32)
COMMON = {
    "n": (ENTRY % 4).astype(np.int32),
    "x": (ENTRY / 2).astype(np.float32),
    "flag": ENTRY % 3 == 0,
    "big": ENTRY.astype(np.uint64) + np.uint64(1 << 63),
    "jets": JETS,
    "nested": ak.values_astype(ak.Array([[jets] * (i % 3) for i, jets in enumerate(JETS.tolist())]), np.float32),
    "label": np.where(ENTRY % 3 == 0, "Signal", "b"),
    "second": (-ENTRY).astype(np.int32),
}
TREE = COMMON | {
    "vector": JETS,
    "bits": ak.unflatten(np.repeat(ENTRY % 3 == 0, ENTRY % 4), ENTRY % 4),
    "grid": np.stack([ROWS, np.broadcast_to(np.float32([0, -1, -2]), ROWS.shape)], axis=1),
    "word": COMMON["label"],
    "packed": ENTRY / 2,
    "pair.first": COMMON["x"],
    "point.fX": ENTRY / 2,
    "split.fCoordinates.fX": ENTRY / 2,
    "fCoordinates.fX": ENTRY / 2,
}
LETTER = (ENTRY % 200 - 100).astype(np.int8)
NTUPLE = COMMON | {
    "row": ROWS,
    "maybe": np.where(ENTRY % 3 == 0, COMMON["x"], np.nan),
    "letter": LETTER,
    "maybe_letter": LETTER,
    "letters": ak.unflatten(np.repeat(LETTER, ENTRY % 4), ENTRY % 4),
}
ENTRIES_BY_ROOT = 600
CODECS = [None, uproot.ZLIB(1), uproot.LZMA(1), uproot.LZ4(1), uproot.ZSTD(1)]


def write(path, columns, kind="TTree", codec=CODECS[1], step=1000):
    with uproot.recreate(path, compression=codec) as file:
        for start in range(0, len(next(iter(columns.values()))), step):
            batch = {name: values[start : start + step] for name, values in columns.items()}
            if start:
                file["events"].extend(batch)
            else:
                (file.mktree if kind == "TTree" else file.mkrntuple)("events", batch)
    return path


@pytest.mark.parametrize("setting", [0, 101, 201, 404, 505])
@pytest.mark.parametrize(("kind", "expected"), [("tree", TREE), ("ntuple", NTUPLE)])
def test_files_written_by_root(written_by_root, read, same, setting, kind, expected):
    found = read(written_by_root / f"{kind}_{setting}.root", list(expected), parts=5, size=99)
    for name, values in expected.items():
        same(found[name], values[:ENTRIES_BY_ROOT])


@pytest.mark.parametrize("file", ["embedded.root", "updated.root"])
def test_unflushed_baskets_and_deleted_objects(written_by_root, read, same, file):
    for name, values in read(written_by_root / file, list(TREE), parts=3).items():
        same(values, TREE[name][:ENTRIES_BY_ROOT])


@pytest.mark.parametrize(
    ("file", "first_late"), [("extended.root", [40]), ("merged.root", [40, 40]), ("merged_mixed.root", [0, 40])]
)
def test_fields_that_were_added_to_an_rntuple_during_writing(written_by_root, read, file, first_late):
    found = read(written_by_root / file, ["entry", "late", "late_list", "late_text"], parts=3, size=17)
    entries = [(entry, entry >= first) for first in first_late for entry in range(100)]
    assert found["entry"].tolist() == [entry for entry, _ in entries]
    assert found["late"].tolist() == [entry if is_set else 0 for entry, is_set in entries]
    assert found["late_list"].tolist() == [[entry] * (entry % 3) if is_set else [] for entry, is_set in entries]
    assert found["late_text"].tolist() == [str(entry) if is_set else "" for entry, is_set in entries]


@pytest.mark.parametrize("file", ["extended.root", "merged.root", "merged_mixed.root"])
def test_an_array_that_was_added_during_writing_is_refused(written_by_root, read, file):
    # uproot shifts its values, and hadd writes too many.
    with pytest.raises(InputError, match="which entries the values of the field 'late_row' belong to") as caught:
        read(written_by_root / file, ["late_row"])
    assert not isinstance(caught.value, BadFileError)


def test_types_and_weight(written_by_root):
    with open_input(InputFile(str(written_by_root / "tree_505.root"))) as reader:
        assert reader.weight == 0.25
        expected = {
            "x": "float32",
            "jets": "float32[]",
            "grid": "float32[][]",
            "label": "string",
            "pair.second": "int32",
        }
        assert expected.items() <= reader.types().items()


def test_chain_bare_tree_and_cycles(written_by_root, read):
    path = str(written_by_root / "others.root")
    assert list_contents(path).trees == ["bare", "tuple", "doubles"]
    assert read(InputFile(path, "tuple"))["b"].tolist() == [2, 4]
    assert read(InputFile(path, "tuple;1"))["b"].tolist() == [2]
    assert read(InputFile(path, "doubles"))["b"].tolist() == [2]
    assert read(InputFile(path, "bare"), ["anything"]) == {}
    with pytest.raises(InputError, match="stored TChain"):
        open_input(InputFile(path, "chain"))
    plain = read_histogram(InputFile(path), "plain")
    assert plain.values.tolist() == plain.variances.tolist() == [1, 2, 0, 1]
    assert plain.entries == 4


@pytest.mark.parametrize("name", ["never_saved", "autosaved", "written_midway"])
def test_unclosed_files(written_by_root, name):
    with pytest.raises(BadFileError, match=f"{name}.root was not closed"):
        open_input(InputFile(str(written_by_root / f"{name}.root")))


@pytest.mark.parametrize("codec", CODECS, ids=str)
@pytest.mark.parametrize("kind", ["TTree", "RNTuple"])
@pytest.mark.parametrize("streamed", [False, True])
def test_files_written_by_uproot(tmp_path, read, same, monkeypatch, codec, kind, streamed):
    if streamed:
        monkeypatch.setattr(compression, "PIECE_BYTES", 100)
        monkeypatch.setattr(compression, "_SLICE_BYTES", 999)
    columns = {name: COMMON[name] for name in ("x", "flag", "big", "jets")} | {"row": ROWS}
    path = write(tmp_path / "a.root", columns, kind, codec)
    # As a friend of data in memory, the file is entered in the middle of its baskets.
    file = InputFile("main", data={"entry": ENTRY}, friends=(("f", InputFile(str(path))),))
    for name, values in read(file, [f"f.{name}" for name in columns], parts=7, size=300).items():
        same(values, columns[name[2:]])


@pytest.mark.parametrize("kind", ["TTree", "RNTuple"])
def test_one_huge_basket_is_split_and_streamed(tmp_path, kind):
    values = np.arange(5_000_000) // 7
    path = write(tmp_path / "a.root", {"x": values}, kind, uproot.ZSTD(1), step=len(values))
    with open_input(InputFile(str(path))) as reader:
        tracemalloc.start()
        lengths = [0, 0]
        for part in range(2):
            for chunk in reader.chunks(["x"], part, 2, 25_000):
                assert np.array_equal(chunk.columns["x"], values[chunk.start : chunk.start + chunk.length])
                lengths[part] += chunk.length
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert sum(lengths) == len(values)
    assert min(lengths) > 2_000_000
    assert peak < values.nbytes / 5


def test_a_corrupt_count_of_entries_takes_no_memory():
    assert len(compression.block_starts([0, 1 << 60], 4)) < 200


def test_lzma_without_its_extra(tmp_path, read, monkeypatch):
    path = write(tmp_path / "a.root", {"x": ENTRY}, codec=uproot.LZMA(1))
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    monkeypatch.setattr(compression, "_lzma_decoder", compression._lzma_decoder.__wrapped__)
    assert read(path)["x"].tolist() == ENTRY.tolist()


def test_parts_start_at_baskets(tmp_path):
    with open_input(InputFile(str(write(tmp_path / "a.root", {"x": ENTRY}, step=700)))) as reader:
        assert [next(reader.chunks(["x"], part, 3)).start for part in range(3)] == [0, 700, 2100]


@pytest.mark.parametrize(
    ("other", "entry_bytes", "expected"),
    [
        ([0, 501, 1000, 1499, 2000], 4, [0, 500, 1000, 1500, 2000]),
        ([0, 501, 1000, 1499, 2000], 4000, [0, 1000, 2000]),
        ([0, 501, 999, 1499, 2000], 4000, [0, 2000]),
        ([0, 501, 999, 1499, 2000], 40_000, [0, 500, 1000, 1500, 2000]),
    ],
    ids=["small baskets", "clusters", "small tree", "no clusters"],
)
def test_parts_do_not_share_large_baskets_needlessly(other, entry_bytes, expected):
    assert cheap_edges([[0, 500, 1000, 1500, 2000], other], [entry_bytes] * 2) == expected


def test_long_lists_shorten_the_chunks(tmp_path):
    path = write(tmp_path / "a.root", {"hits": np.zeros((3000, 1000))}, codec=uproot.ZSTD(1))
    with open_input(InputFile(str(path))) as reader:
        assert next(reader.chunks(["hits"])).columns["hits"].content.nbytes <= 16 << 20


@pytest.mark.parametrize("kind", ["TTree", "RNTuple"])
def test_empty_tree(tmp_path, read, kind):
    with uproot.recreate(tmp_path / "a.root") as file:
        (file.mktree if kind == "TTree" else file.mkrntuple)("events", {"x": np.dtype("f4")})
    assert read(tmp_path / "a.root", ["x"], parts=2) == {}


def test_naming_trees_and_histograms(tmp_path, read):
    path = str(tmp_path / "odd: name [1].root")
    histogram = bh.Histogram(bh.axis.Variable([0, 1, 10]), storage=bh.storage.Weight())
    histogram.fill([-1, 0.5, 5, 5, 11], weight=[1, 2, 3, -4, 5])
    with Path(path).open("w+b") as raw, uproot.recreate(raw) as file:
        file.mktree("train", {"x": np.array([1.0])})
        file["deep/test"] = {"x": np.array([2.0])}
        file["SR/ttbar"] = histogram
    assert vars(list_contents(path)) == {"trees": ["train", "deep/test"], "histograms": ["SR/ttbar"]}
    assert read(InputFile(path, "deep/test"))["x"].tolist() == [2]
    for tree, message in {
        None: "more than one tree: 'train', 'deep/test'",
        "Train": "no tree 'Train'. Did you mean 'train'",
        "train/x": "no tree 'train/x'",
        "SR/ttbar": "is a TH1D, not a tree.* histogram: SR/ttbar",
    }.items():
        with pytest.raises(InputError, match=message) as caught:
            open_input(InputFile(path, tree))
        assert not isinstance(caught.value, BadFileError)
    with pytest.raises(InputError, match=r"\.root:train has no column 'X'. Did you mean 'x'"):
        read(InputFile(path, "train"), ["X"])
    with pytest.raises(InputError, match="Did you mean 'SR/ttbar'"):
        read_histogram(InputFile(path), "some/other/folder/ttbar")
    stored = read_histogram(InputFile(path), "SR/ttbar")
    assert stored.edges.tolist() == [0, 1, 10]
    assert stored.values.tolist() == [1, 2, -1, 5]
    assert stored.variances.tolist() == [1, 4, 25, 25]
    with pytest.raises(InputError, match="Did you mean 'SR/ttbar'"):
        read_histogram(InputFile(path), "SR/tbar")
    with pytest.raises(InputError, match="not a one-dimensional histogram"):
        read_histogram(InputFile(path), "train")


@pytest.mark.parametrize("codec", CODECS[1:4], ids=str)
@pytest.mark.parametrize("streamed", [False, True])
def test_corrupt_basket(tmp_path, read, monkeypatch, codec, streamed):
    if streamed:
        monkeypatch.setattr(compression, "PIECE_BYTES", 100)
    path = write(tmp_path / "a.root", {"x": ENTRY}, codec=codec)
    with uproot.open(path) as file:
        position = file["events/x"].member("fBasketSeek")[2] + 300
    data = bytearray(path.read_bytes())
    data[position] ^= 0x55
    path.write_bytes(data)
    with pytest.raises(BadFileError, match=r"a\.root.*corrupt"):
        read(path, size=500)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.99])
def test_cut_off_file(tmp_path, kept):
    path = write(tmp_path / "a.root", {"x": ENTRY})
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(BadFileError, match=r"a\.root is cut off"):
        open_input(InputFile(str(path)))


def test_a_corrupt_list_of_keys(tmp_path):
    path = write(tmp_path / "a.root", {"x": ENTRY})
    with uproot.open(path) as plain:
        start = plain.fSeekKeys
    data = bytearray(path.read_bytes())
    count = start + int.from_bytes(data[start + 14 : start + 16])
    data[count : count + 4] = b"\x7f\xff\xff\xff"
    path.write_bytes(data)
    with pytest.raises(BadFileError, match=r"a\.root, which may be damaged"):
        open_input(InputFile(str(path)))


@pytest.mark.parametrize("name", ["é" * 200, "n" * 255, "a;b", "x"], ids=["long", "255 bytes", "semicolon", "short"])
def test_unusual_names_of_branches(tmp_path, read, name):
    path = write(tmp_path / "a.root", {f"{name}{name}": -ENTRY, name: ENTRY})
    assert read(path, [name])[name].tolist() == ENTRY.tolist()


def test_uproot_waits_for_a_root_file():
    code = "import sys, heppr.io; print(sorted({'uproot', 'awkward', 'pyarrow', 'h5py'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_columns_share_offsets_only_if_their_lists_match(tmp_path):
    # Both collections hold as many objects in all.
    path = write(tmp_path / "a.root", {"pt": JETS, "other": JETS[::-1], "eta": -JETS})
    with open_input(InputFile(str(path))) as reader:
        pt, other, eta = next(reader.chunks(["pt", "other", "eta"])).columns.values()
    assert pt.offsets is eta.offsets
    assert pt.counts.tolist() == other.counts[::-1].tolist() == (ENTRY % 4).tolist()
