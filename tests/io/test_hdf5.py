"""Values that lie in other files or nowhere, and what pandas writes."""

import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, list_contents
from heppr.io.formats import dependencies

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def write_virtual(path, sources, length=None, fill=None, step=3):
    layout = h5py.VirtualLayout((length or 3 * len(sources),), "f8")
    for index, source in enumerate(sources):
        layout[step * index : step * index + 3] = h5py.VirtualSource(source, "x", (3,))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=fill)


@pytest.fixture
def virtual(tmp_path):
    write(tmp_path / "a.h5", x=[1.0, 2, 3])
    write(tmp_path / "b.h5", x=[4.0, 5, 6])
    write_virtual(tmp_path / "middle.h5", ["b.h5"])
    write_virtual(tmp_path / "all.h5", ["a.h5", "middle.h5"])
    return tmp_path / "all.h5"


def test_virtual_dataset(virtual, read):
    assert read(virtual, parts=2)["x"].tolist() == [1, 2, 3, 4, 5, 6]
    assert dependencies(InputFile(str(virtual))) == [str(virtual.with_name(f"{n}.h5")) for n in ("a", "b", "middle")]


def unwritten(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (3,), "f8", chunks=(1,))[:2] = 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "b.h5, which does not exist"),
        (lambda path: path.write_text("text"), "b.h5, which may be damaged"),
        (lambda path: write(path, y=[1.0]), "has no dataset 'x'"),
        (lambda path: write(path, x=[1.0]), r"now has the shape \(1,\)"),
        (unwritten, "b.h5 was never written"),
        (lambda path: write_virtual(path, ["b.h5"]), "its own source"),
    ],
)
def test_a_bad_source_does_not_read_as_zeros(virtual, read, spoil, message):
    spoil(virtual.with_name("b.h5"))
    with pytest.raises(BadFileError, match=message):
        read(virtual)


@pytest.mark.parametrize("step", [3, 1])
def test_gaps_in_a_virtual_dataset(virtual, read, step):
    write_virtual(virtual, ["a.h5", "b.h5"], 4 + step, step=step)
    with pytest.raises(BadFileError, match="never written"):
        read(virtual)
    write_virtual(virtual, ["a.h5"], 4, np.nan)
    np.testing.assert_array_equal(read(virtual)["x"], [1, 2, 3, np.nan])


@pytest.mark.parametrize("options", [{}, {"chunks": (2,)}, {"chunks": (2,), "dtype": [("pt", "f4")]}])
def test_unwritten_values(tmp_path, read, options):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("x", (5,), **{"dtype": "f4"} | options)
        if options:
            dataset[:4] = np.ones(4, dataset.dtype)
    with pytest.raises(BadFileError, match="/x was never written"):
        read(tmp_path / "a.h5")


def test_external_links(tmp_path, read):
    write(tmp_path / "a.h5", **{"events/x": [1, 2]})
    write(tmp_path / "group.h5", events=h5py.ExternalLink("a.h5", "events"), other_name=h5py.SoftLink("/events"))
    write(tmp_path / "column.h5", x=h5py.ExternalLink("a.h5", "events/x"), y=[3, 4])
    files = [InputFile(str(tmp_path / name)) for name in ("group.h5", "column.h5")]
    assert list_contents(files[0].path).trees == ["events"]
    for file in files:
        assert read(file)["x"].tolist() == [1, 2]
        assert dependencies(file) == [str(tmp_path / "a.h5")]
    (tmp_path / "a.h5").unlink()
    assert read(files[1], ["y"])["y"].tolist() == [3, 4]
    for file in files:
        with pytest.raises(BadFileError, match=r"link to a\.h5:events.*gone"):
            read(file, ["x"])


def test_external_storage(tmp_path, read):
    np.arange(4.0).tofile(tmp_path / "a.raw")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (4,), "f8", external=[("a.raw", 24, 8), ("a.raw", 0, h5py.h5f.UNLIMITED)])
    assert read(tmp_path / "a.h5", size=3)["x"].tolist() == [3, 0, 1, 2]
    assert dependencies(InputFile(str(tmp_path / "a.h5"))) == [str(tmp_path / "a.raw")]
    np.arange(3.0).tofile(tmp_path / "a.raw")
    with pytest.raises(BadFileError, match=r"a\.raw"):
        read(tmp_path / "a.h5")


FRAME = pd.DataFrame(
    {
        "score": [0.5, 1.5, np.nan],
        "τ pt": [1.0, 2.0, 3.0],
        "event": [2**60 + 1, 2, 3],
        "passed": [True, False, True],
        "label": ["s", None, "τ"],
        "when": pd.to_datetime(["2020-01-01"] * 3),
    }
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", [None, "zlib", "blosc", "blosc:zstd", "blosc2", "bzip2"])
@pytest.mark.parametrize("options", [{}, {"format": "table"}, {"format": "table", "data_columns": True}], ids=str)
def test_pandas(tmp_path, read, same, monkeypatch, library, options):
    frame = FRAME.assign(kind=pd.Categorical(["b", None, "c"])) if options else FRAME
    if library and not options:
        # pandas cannot compress these in the fixed format.
        frame = frame.drop(columns=["when", "label"])
    frame.to_hdf(tmp_path / "a.h5", key="events", complib=library, complevel=5 if library else 0, **options)
    monkeypatch.setattr(pickle, "loads", None)
    found = read(tmp_path / "a.h5", size=2)
    for name in ("score", "τ pt", "event", "passed"):
        same(found.pop(name), FRAME[name].to_numpy())
    expected = {"index": [0, 1, 2], "label": ["s", "", "τ"], "kind": ["b", "", "c"]} if options else {}
    assert {name: values.tolist() for name, values in found.items()} == expected


@pytest.mark.filterwarnings("ignore")
def test_pickled_text_is_named_as_the_cause(tmp_path, read):
    FRAME.to_hdf(tmp_path / "a.h5", key="events")
    with pytest.raises(InputError, match=r"'label' .* is pickled.*format='table'"):
        read(tmp_path / "a.h5", ["label"])


def test_empty_frame(tmp_path, read):
    FRAME[["score"]][:0].to_hdf(tmp_path / "a.h5", key="events")
    assert read(tmp_path / "a.h5", ["score"]) == {}
