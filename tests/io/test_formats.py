import array
import socket
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, list_contents, open_input
from heppr.io.formats import format_of, has_trees

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")
RNG = np.random.default_rng(1)
COLUMNS = {
    "score": RNG.normal(size=500) * 10.0 ** RNG.integers(-30, 30, 500),
    "event": RNG.integers(1 << 62, size=500),
    "passed": RNG.random(500) < 0.5,
}
RECORDS = np.rec.fromarrays(list(COLUMNS.values()), names=list(COLUMNS))
NAMES = [
    "tree.root",
    "ntuple.root",
    "a.parquet",
    "records.h5",
    "group.hdf5",
    "a.feather",
    "a.npy",
    "fixed.h5",
    "a.npz",
    "packed.npz",
    "a.csv",
    "a.tsv.gz",
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    with uproot.recreate(folder / "tree.root") as tree, uproot.recreate(folder / "ntuple.root") as ntuple:
        tree.mktree("events", COLUMNS)
        ntuple["events"] = COLUMNS
    pq.write_table(pa.table(COLUMNS), folder / "a.parquet", row_group_size=130)
    with h5py.File(folder / "records.h5", "w") as records, h5py.File(folder / "group.hdf5", "w") as group:
        records.create_dataset("jets", data=RECORDS, chunks=(64,), compression="lzf")
        for index, (name, values) in enumerate(COLUMNS.items()):
            group.create_dataset(name, data=values.astype(values.dtype.newbyteorder(">")), chunks=(50 + index,))
    feather.write_feather(pa.table(COLUMNS), folder / "a.feather", chunksize=130)
    pd.DataFrame(COLUMNS).to_hdf(folder / "fixed.h5", key="events", complib="blosc", complevel=5)
    np.save(folder / "a.npy", RECORDS)
    np.savez(folder / "a.npz", **COLUMNS)
    np.savez_compressed(folder / "packed.npz", **COLUMNS)
    pd.DataFrame(COLUMNS).to_csv(folder / "a.csv", index=False)
    pd.DataFrame(COLUMNS).to_csv(folder / "a.tsv.gz", index=False, sep="\t")
    memory = {"dict": COLUMNS, "frame": pd.DataFrame(COLUMNS), "awkward": ak.Array(COLUMNS), "records": RECORDS}
    return {name: InputFile(str(folder / name)) for name in NAMES} | {
        name: InputFile(name, data=data) for name, data in memory.items()
    }


@pytest.mark.parametrize("name", [*NAMES, "dict", "frame", "awkward", "records"])
def test_every_format_gives_the_same(files, read, same, name):
    with open_input(files[name]) as reader:
        assert reader.types() == {"score": "float64", "event": "int64", "passed": "bool"}
        assert reader.weight == 1
        assert sum(chunk.length for part in range(3) for chunk in reader.chunks([], part, 3, 99)) == 500
        with pytest.raises(InputError, match=f"{name}.* has no column 'scor'. Did you mean 'score'"):
            reader.chunks(["scor"])
    for column, values in read(files[name], parts=3, size=77).items():
        same(values, COLUMNS[column])


@settings(max_examples=30)
@given(main=st.sampled_from(NAMES), friend=st.sampled_from(NAMES), parts=st.integers(1, 9), size=st.integers(30, 600))
def test_any_format_is_a_friend_of_any_other(files, read, same, main, friend, parts, size):
    found = read(InputFile(files[main].path, friends=(("nn", files[friend]),)), ["event", "nn.score"], parts, size)
    same(found["event"], COLUMNS["event"])
    same(found["nn.score"], COLUMNS["score"])


def test_friend_of_another_length(files):
    friend = InputFile("scores", data={"score": [1, 2]})
    with pytest.raises(InputError, match=r"'nn', scores, has 2 entries, but .*tree.root:events has 500"):
        open_input(InputFile(files["tree.root"].path, friends=(("nn", friend),)))


@pytest.mark.parametrize("name", [name for name in NAMES if name != "a.csv"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_cut_off_files(files, read, tmp_path, name, kept):
    data = Path(files[name].path).read_bytes()
    (tmp_path / name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(BadFileError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["tree.root", "ntuple.root", "a.parquet", "a.feather", "packed.npz"])
def test_random_damage_ends_in_a_result_or_our_error(files, tmp_path, name):
    data = Path(files[name].path).read_bytes()
    messages = []
    for position in np.random.default_rng(2).integers(len(data), size=40):
        (tmp_path / name).write_bytes(data[:position] + b"\xff\x00\x7f\x80" + data[position + 4 :])
        try:
            with open_input(InputFile(str(tmp_path / name))) as reader:
                list(reader.chunks(COLUMNS))
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all(name in message for message in messages)


NESTED = {
    "jets": [[{"pt": 1.5, "tracks": [1, 2]}, {"pt": None, "tracks": []}], None, [], [{"pt": 4.0, "tracks": None}]],
    "met": [{"x": 1}, None, {"x": None}, {"x": 4}],
    "label": ["b", None, "τ", "b"],
    "flag": [True, None, False, True],
}
NESTED_COLUMNS = {
    "jets.pt": [[1.5, np.nan], [], [], [4.0]],
    "jets.tracks": [[[1, 2], []], [], [], [[]]],
    "met.x": [1, np.nan, np.nan, 4],
    "label": ["b", "", "τ", "b"],
    "flag": [1, np.nan, 0, 1],
}


@pytest.mark.parametrize("how", ["arrow", "awkward", "memory", "lists"])
def test_records_lists_and_nulls(tmp_path, read, same, how):
    path = tmp_path / "a.parquet"
    if how == "arrow":
        pq.write_table(pa.table(NESTED), path)
    elif how == "awkward":
        ak.to_parquet(ak.Array(NESTED), path)
    found = read(InputFile(str(path), data={"memory": ak.Array(NESTED), "lists": NESTED}.get(how)), size=3)
    assert list(found) == list(NESTED_COLUMNS)
    for name, values in NESTED_COLUMNS.items():
        same(found[name], values)


@pytest.mark.parametrize("stored", [False, True])
def test_pandas_types(tmp_path, read, same, stored):
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2020-01-01"] * 3),
            "kind": pd.Categorical(["s", None, "b"]),
            "text": ["x", "y", None],
            "count": pd.array([1, None, 3], "Int32"),
            "a.b": np.float32([1, 2, 3]),
            "lists": [np.array([1.0]), np.array([]), np.array([2.0, 3.0])],
        },
        index=[5, 3, 9],
    )
    frame.to_parquet(tmp_path / "a.parquet", index=False)
    found = read(InputFile(str(tmp_path / "a.parquet"), data=None if stored else frame))
    expected = {"kind": ["s", "", "b"], "text": ["x", "y", ""], "count": [1, np.nan, 3], "a.b": np.float32([1, 2, 3])}
    for name, values in (expected | {"lists": [[1.0], [], [2.0, 3.0]]}).items():
        same(found.pop(name), values)
    assert not found


@pytest.mark.parametrize(
    ("data", "message"),
    [({"a": [1], "b": [1, 2]}, "differ in length"), ({"a": 1.0}, "not an array"), (np.zeros(3), "no named columns")],
)
def test_bad_data(data, message):
    with pytest.raises(InputError, match=message):
        open_input(InputFile("signal", data=data))


def test_hdf5_layouts(tmp_path, read):
    path = str(tmp_path / "a.h5")
    with h5py.File(path, "w") as file:
        file["events/p"] = [[0.25, 0.75], [1.0, 0.0]]
        file["events/name"] = ["sig", "τ"]
        file["events/classes"] = [0, 1, 2]
        file.create_dataset("events/hits", (2,), h5py.vlen_dtype("i4"))[0] = [7, 8, 9]
        file["tracks"] = np.array([[(1.0,), (2.0,)]], [("pt", "f4")])
        file.create_group("frame").attrs["pandas_type"] = np.bytes_("frame")
        file["frame/block0_items"], file["frame/block0_values"] = np.array([b"u", b"v"]), [[1, 2], [3, 4], [5, 6]]
    assert list_contents(path).trees == ["events", "frame", "tracks"]
    events = ak.Array(read(InputFile(path, "events"), ["p", "name", "hits"]))
    assert events.tolist() == [
        {"p": [0.25, 0.75], "name": "sig", "hits": [7, 8, 9]},
        {"p": [1, 0], "name": "τ", "hits": []},
    ]
    assert read(InputFile(path, "tracks"))["pt"].tolist() == [[1, 2]]
    assert read(InputFile(path, "frame"), size=2)["v"].tolist() == [2, 4, 6]
    with pytest.raises(InputError, match=r"'classes' .* has 3 entries, but others have 2"):
        read(InputFile(path, "events"), ["classes"])
    with pytest.raises(InputError, match="more than one dataset or group"):
        read(path)


@pytest.mark.parametrize(("file", "tree"), [("ftag_mock_jets.h5", "jets"), ("fact_gammas.hdf5", "events")])
def test_reference_hdf5(reference_data, read, same, file, tree):
    source = InputFile(str(reference_data / file), tree)
    with open_input(source) as reader, h5py.File(source.path) as plain:
        names = [name for name, kind in reader.types().items() if kind != "string"][::5]
        for name, values in read(source, names, parts=2).items():
            same(values, plain[tree][name][:])


def test_npz_shapes_and_no_pickles(tmp_path, read):
    grid = np.arange(6).reshape(3, 2)
    np.savez(tmp_path / "a.npz", c=grid, f=np.asfortranarray(grid), seed=1, code=np.array([{}, {}, {}]))
    found = read(tmp_path / "a.npz", size=2)
    assert {name: values.tolist() for name, values in found.items()} == {"c": grid.tolist(), "f": grid.tolist()}


@pytest.mark.parametrize(
    ("path", "module", "library", "extra"),
    [
        ("a.parquet", "parquet", "pyarrow", "parquet"),
        ("a.h5", "hdf5", "h5py", "hdf5"),
        ("a.csv", "delimited", "pyarrow", "csv"),
        ("http://127.0.0.1:{port}/a.root", None, "aiohttp", "http"),
        ("root://127.0.0.1:{port}//a.root", None, "fsspec_xrootd", "xrootd"),
    ],
)
def test_missing_extra(monkeypatch, path, module, library, extra):
    monkeypatch.delitem(sys.modules, f"heppr.io.{module}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"') as caught:
            open_input(InputFile(path.format(port=reserved.getsockname()[1])))
    assert not isinstance(caught.value, BadFileError)


@pytest.mark.parametrize("name", [*NAMES, "dict"])
def test_any_range_of_entries(files, name):
    table = format_of(files[name]).load().open_table(files[name])
    with table.resources:
        for start, stop in [(131, 402), (499, None), (7, 8), (130, 130), (0, 0)]:
            chunks = list(table.read(["event"], start, stop, 100))
            assert [chunk.start for chunk in chunks] == list(range(500))[start:stop:100]
            assert [event for chunk in chunks for event in chunk.columns["event"]] == list(COLUMNS["event"][start:stop])


@pytest.mark.parametrize("name", [*NAMES, "dict"])
def test_a_tree_is_never_ignored(files, name):
    assert has_trees(files[name]) == name.endswith((".root", ".h5", ".hdf5"))
    with pytest.raises(InputError, match=r"no (tree|dataset or group) 'other'") as caught:
        open_input(replace(files[name], tree="other"))
    assert not isinstance(caught.value, BadFileError)


@pytest.mark.parametrize("order", "CF")
def test_plain_npy(tmp_path, read, order):
    np.save(tmp_path / "a.npy", np.array([[1, 2], [3, 4], [5, 6]], order=order))
    assert ak.Array(read(tmp_path / "a.npy", parts=2)).tolist()[2] == {"column0": 5, "column1": 6}
    np.save(tmp_path / "a.npy", [0.5, 1.5])
    assert read(tmp_path / "a.npy")["column0"].tolist() == [0.5, 1.5]
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(InputError, match="is pickled"):
        read(tmp_path / "a.npy")


def test_a_sound_file_under_another_ending_is_not_damaged(files, tmp_path):
    (tmp_path / "a.dat").write_bytes(Path(files["a.parquet"].path).read_bytes())
    with pytest.raises(InputError, match=r"ends in \.parquet") as caught:
        open_input(InputFile(str(tmp_path / "a.dat")))
    assert not isinstance(caught.value, BadFileError)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="refused where no float holds 64-bit integers")
@pytest.mark.parametrize("first", [2**60, 2**63 + 2])
@pytest.mark.parametrize("how", ["parquet", "feather", "csv", "pandas", "arrow", "masked", "awkward", "list"])
def test_a_null_rounds_no_event_number(tmp_path, how, first):
    events = [1, None, 3, *range(first, first + 6), None, first + 7]
    column = pa.array(events, pa.uint64() if first >> 63 else pa.int64())
    masked = np.ma.masked_array(column.fill_null(0).to_numpy(), [event is None for event in events])
    path = tmp_path / f"a.{how}"
    pq.write_table(pa.table({"event": column}), tmp_path / "a.parquet", row_group_size=3)
    feather.write_feather(pa.table({"event": column}), tmp_path / "a.feather", chunksize=3)
    (tmp_path / "a.csv").write_text("event\n" + "".join(f"{event or 'nan'}\n" for event in events))
    data = {
        "pandas": pd.DataFrame({"event": pd.array(events, "UInt64" if first >> 63 else "Int64")}),
        "arrow": pa.table({"event": column}),
        "masked": {"event": masked},
        "awkward": ak.Array({"event": ak.from_numpy(masked)}),
        "list": {"event": [event or np.nan for event in events]},
    }.get(how)
    with open_input(InputFile(str(path), data=data)) as reader:
        found = [value for chunk in reader.chunks(["event"], size=7) for value in chunk.columns["event"]]
    assert [None if np.isnan(value) else int(value) for value in found] == events


def test_whatever_numpy_can_view(read):
    values = np.float32([1, 2])
    data = {
        "array": array.array("f", values),
        "buffer": memoryview(values),
        "interface": SimpleNamespace(__array_interface__=values.__array_interface__),
        "range": range(1, 3),
        "reversed": np.float32([2, 1])[::-1],
        "objects": values.astype(object),
    }
    assert {name: found.tolist() for name, found in read(InputFile("", data=data)).items()} == {
        name: [1, 2] for name in data
    }


def test_masked_rows_and_missing_records(read, same):
    grid = np.ma.masked_array([[1, 2], [3, 4]], [[0, 1], [0, 0]])
    same(read(InputFile("", data={"grid": grid}))["grid"], [[1, np.nan], [3, 4]])
    found = read(InputFile("", data={"flag": pd.array([True, None]), "label": np.array(["s", np.nan], object)}))
    same(found["flag"], [1, np.nan])
    same(found["label"], ["s", ""])
    found = read(InputFile("", data=ak.Array([{"x": 1.5, "jets": [1.0, None]}, None])))
    same(found["x"], [1.5, np.nan])
    same(found["jets"], [[1, np.nan], []])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": np.array([1j, 2])}, "'x' of the data of 'signal' holds complex numbers"),
        ({"x": [[1j], []]}, "holds complex numbers"),
        ({"x": [1, "a"]}, "mixes values"),
        ({"x": [object(), 1]}, "cannot be made an array"),
        ({"x": {1, 2}}, "of the type set"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "Two columns of the data of 'signal' are called 'x'"),
        ([1.0, 2.0], "no named columns in the data of 'signal'"),
    ],
)
def test_mistakes_in_data(read, data, message):
    with pytest.raises(InputError, match=message) as caught:
        read(InputFile("the data of 'signal'", data=data), ["x"])
    assert not isinstance(caught.value, BadFileError)
