import os
import pickle

import numpy as np
import pytest

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, find_files, is_splittable, open_input, size, stamp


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
