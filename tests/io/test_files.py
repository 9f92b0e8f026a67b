import os
import pickle

import h5py
import numpy as np
import pytest
import uproot

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, find_files, identity, identity_of, is_splittable, open_input, same_tables, size, stamp


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "run[2]"
    folder.mkdir()
    for name in ("b.root", "a.root", "c[1].root", "c1.root", "d.root:odd"):
        (folder / name).write_text("12345")
    return folder


def found(folder, *patterns, tree=None):
    return [(file.path.removeprefix(f"{folder}/"), file.tree) for file in find_files(patterns, folder, tree)]


def test_patterns_keep_their_order_and_files_come_once(folder):
    (folder / "link.root").symlink_to("a.root")
    (folder / "hard.root").hardlink_to(folder / "b.root")
    patterns = ("c1.root", "[ab].root", "link.root", "hard.root", "../run[2]/a.root")
    assert found(folder, *patterns) == [("c1.root", None), ("a.root", None), ("b.root", None)]


def test_a_path_that_exists_is_taken_as_it_is(folder):
    assert found(folder, "c[1].root", "d.root:odd") == [("c[1].root", None), ("d.root:odd", None)]


def test_tree_after_a_colon(folder):
    patterns = ("a.root:dir/t;1", "[a].root:u", "a.root", "root://host:1094//f.root:t", "https://host:8443/f.root")
    assert found(folder, *patterns, tree="default") == [
        ("a.root", "dir/t;1"),
        ("a.root", "u"),
        ("a.root", "default"),
        ("root://host:1094//f.root", "t"),
        ("https://host:8443/f.root", "default"),
    ]


def test_variables_and_home(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("SAMPLE", "b")
    monkeypatch.delenv("ABSENT", raising=False)
    assert found(folder, "~/a.root", "${SAMPLE}.root") == [("a.root", None), ("b.root", None)]
    with pytest.raises(InputError, match=r"ABSENT .* is not set"):
        found(folder, "${ABSENT}/a.root")


def test_glob_without_a_match(folder):
    with pytest.raises(InputError, match=r"No file matches .*z\*"):
        found(folder, "*.root", "z*.root")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("A.root", "does not exist. Did you mean 'a.root'"),
        ("../run2/a.root", r"does not exist. Did you mean 'run\[2\]'"),
        (".", "is a folder"),
        ("a.root", "is not a ROOT file"),
    ],
)
def test_files_that_cannot_be_opened(folder, name, message):
    (file,) = find_files([name], folder, None)
    with pytest.raises(BadFileError, match=message):
        open_input(file)


def test_stamp_sees_a_friend_change(folder):
    friend = folder / "b.root"
    file = InputFile(str(folder / "a.root"), friends=(("f", InputFile(str(friend))),))
    before = stamp(file)
    assert stamp(file) == before
    os.utime(friend, ns=(1, 1))
    assert stamp(file) not in (before, None)
    friend.unlink()
    assert stamp(file) is None


def test_what_is_known_without_opening(folder):
    memory = InputFile("label", data={"x": np.zeros(4)})
    assert [size(InputFile(str(folder / name))) for name in ("a.root", "gone.root")] == [5, 0]
    assert size(memory) == 32
    assert stamp(memory) is stamp(InputFile("https://host/a.root")) is None
    assert [is_splittable(InputFile(name)) for name in ("a.root.1", "a.PARQUET", "a.csv.gz")] == [True, True, False]
    assert not is_splittable(InputFile("a.root", friends=(("f", InputFile("b.npz")),)))
    assert {pickle.loads(pickle.dumps(memory))} == {InputFile("label")}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[ab].root*:t", [("a.root", "t"), ("a.root.1", "t"), ("b.root", "t")]),
        ("a.*:dir/t", [("a.root", "dir/t"), ("a.root.1", "dir/t")]),
        ("plain:t", [("plain", "t")]),
        ("v.root_12:30/*.root", [("v.root_12:30/e.root", None)]),
        ("v.root_12:30/e.root:t", [("v.root_12:30/e.root", "t")]),
        ("https://h/f.root?authz=eos:abc%2F", [("https://h/f.root?authz=eos:abc%2F", None)]),
        ("https://h/f.root:d/t?authz=eos:a.root:b", [("https://h/f.root?authz=eos:a.root:b", "d/t")]),
        ("root://u:p@eos.root.org:1094//f.root", [("root://u:p@eos.root.org:1094//f.root", None)]),
        ("https://h", [("https://h", None)]),
    ],
)
def test_where_the_tree_starts(folder, pattern, expected):
    (folder / "v.root_12:30").mkdir()
    for name in ("a.root.1", "plain", "v.root_12:30/e.root"):
        (folder / name).write_text("1")
    assert found(folder, pattern) == expected


def test_a_tree_after_a_format_without_trees(folder):
    with pytest.raises(InputError, match=r"a\.parquet holds one table and no trees"):
        found(folder, "a.parquet:t")


def test_one_table_under_any_spelling(tmp_path):
    path = tmp_path / "my file.root"
    with uproot.recreate(path) as file:
        file["d/T"] = {"x": np.arange(3)}
    (tmp_path / "link.root").symlink_to(path)
    names = [path.name, f"../{tmp_path.name}/link.root", path.as_uri(), f"file://localhost{path}", f"file:{path}"]
    patterns = [name + tree for name in names for tree in ("", ":d/T", ":/d/T", ":d/T;1", ":d//T/")]
    assert len({identity_of(*find_files([pattern], tmp_path, None)) for pattern in patterns}) == 1
    assert find_files(patterns, tmp_path, None) == [InputFile(str(path))]


def test_cycles_and_links_inside_a_file(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        for name in "TTU":
            file[name] = {"x": np.arange(3)}
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["jets/x"] = file["other/x"] = np.arange(3)
        file["link"] = h5py.SoftLink("/jets")
    patterns = ["a.root:T", "a.root:T;2", "a.root:T;1", "a.root:U", "a.h5:jets", "a.h5:link", "a.h5:./other"]
    assert [tree for _, tree in found(tmp_path, *patterns)] == ["T", "T;1", "U", "jets", "./other"]


def test_shared_tables_are_found_without_opening_any(folder, monkeypatch):
    monkeypatch.setattr(identity, "_position", lambda file: pytest.fail(f"{file} was opened"))
    signal, everything = find_files(["a.root:/T"], folder, None), find_files(["*.root"], folder, "T")
    assert same_tables(everything, signal) == everything[:1]
    assert same_tables(everything[1:], signal) == []
    assert same_tables([InputFile("s.npz", "TrainTree")], [InputFile("s.npz")])
    one, other = {"x": [1]}, {"x": [1]}
    assert identity_of(InputFile("a", data=one)) == identity_of(InputFile("b", data=one))
    assert identity_of(InputFile("a", data=one)) != identity_of(InputFile("a", data=other))


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("https://h/f.root?authz=A", "https://me:pw@H:443/d/../f.root?authz=B", True),
        ("root://h//f%20g.root?xrd.gsiusrpxy=A", "root://h:1094///f g.root", True),
        ("https://h/f.root?v=1&X-Amz-Date=1&X-Amz-Signature=A", "https://h/f.root?X-Amz-Signature=B&v=1", True),
        ("https://h/f.root?version=1", "https://h/f.root?version=2", False),
        ("https://h/get?key=a.root", "https://h/get?key=b.root", False),
        ("https://h/download?token=A", "https://h/download?token=B", False),
    ],
)
def test_urls_of_one_file(first, second, is_same):
    assert (identity_of(InputFile(first)) == identity_of(InputFile(second))) == is_same


def test_stamp_sees_a_virtual_source_change(tmp_path):
    with h5py.File(tmp_path / "part.h5", "w") as file:
        file["x"] = np.zeros(3)
    layout = h5py.VirtualLayout((3,), "f8")
    layout[:] = h5py.VirtualSource("part.h5", "x", (3,))
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    file = InputFile(str(tmp_path / "all.h5"))
    before = stamp(file)
    os.utime(tmp_path / "part.h5", ns=(1, 1))
    assert stamp(file) not in (before, None)
    (tmp_path / "part.h5").unlink()
    assert stamp(file) is None
