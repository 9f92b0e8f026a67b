import subprocess

import numpy as np
import pandas as pd
import pytest
import uproot

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, find_files, open_input, with_friends, with_tree

EVENT = np.arange(100) + 2**40


def pairs(folder, files, friends, patterns=("ev/**/*",), friend_patterns=("nn/**/*",)):
    """Write each file as ev/NAME and each friend as nn/NAME, and give the names as they are paired."""
    for side, tables in (("ev", files), ("nn", friends)):
        for name in tables:
            path = folder / side / f"{name}.npz"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **(tables[name] if isinstance(tables, dict) else {"x": np.zeros(2)}))
    paired = with_friends(find_files(patterns, folder, None), "nn", friend_patterns, folder, None)
    start = len(f"{folder}/ev/")
    return {file.path[start:-4]: file.friends[0][1].path[start:-4] for file in paired}


@pytest.mark.parametrize(
    "expected",
    [
        {f"ev_{i}": f"nn_{i}_scores" for i in range(1, 12)},
        {f"part{i}": f"v2_score{i:03}" for i in range(11)},
        {"tt": "tt_nn", "tt_had": "tt_had_nn", "ttH": "ttH_nn"},
        {"tt": "ttScores", "ttHad": "ttHadScores"},
        {f"{year}/{kind}/ev_{i}": f"{year}/{kind}/nn_{i}_x" for year in (16, 17) for kind in "ab" for i in (1, 10)},
        {"only": "anything"},
    ],
)
def test_files_pair_by_name(tmp_path, expected):
    assert pairs(tmp_path, list(expected), list(expected.values())) == expected


@pytest.mark.parametrize(
    ("files", "friends"), [("a b", "x y"), ("a b c", "b c d"), ("e1 e2 e3", "n1 n2 n4"), ("e0 e1", "n1 n2")]
)
def test_names_that_do_not_match(tmp_path, files, friends):
    with pytest.raises(InputError, match="do not match by name"):
        pairs(tmp_path, files.split(), friends.split())


@pytest.mark.parametrize("tables", [({"event": [1, 2]}, {"event": [3, 4]}), ({"x": [0]}, {"x": [0, 0]})])
def test_contents_decide_where_names_do_not(tmp_path, tables):
    files, friends = dict(zip("ab", tables, strict=True)), dict(zip("yx", tables, strict=True))
    assert pairs(tmp_path, files, friends) == {"a": "y", "b": "x"}


def test_listed_friends_keep_their_order_unless_their_names_object(tmp_path):
    assert pairs(tmp_path, "ab", "xy", friend_patterns=["nn/y.npz", "nn/x.npz"]) == {"a": "y", "b": "x"}
    with pytest.raises(InputError, match="another order than their names"):
        pairs(tmp_path, "ab", "ab", friend_patterns=["nn/b.npz", "nn/a.npz"])
    with pytest.raises(InputError, match="friend 'nn' has 4 files"):
        pairs(tmp_path, "ab", "ab")


def befriended(own, other, identity=()):
    friend = InputFile("friend", data=other | {"score": np.arange(100.0)})
    return InputFile("main", data=own, friends=(("nn", friend),), identity=identity)


@pytest.mark.parametrize(
    ("ours", "theirs", "identity"),
    [
        ("event", "event", ()),
        ("eventNumber", "EVENT_NUMBER", ()),
        ("Run", "run", ()),
        ("luminosityBlock", "luminosityblock", ()),
        ("uid", "uid", ("uid",)),
    ],
)
def test_one_swap_in_any_chunk_is_seen(read, ours, theirs, identity):
    assert list(read(befriended({ours: EVENT}, {theirs: EVENT}, identity), ["nn.score"], 3, 7)) == ["nn.score"]
    swapped = befriended({ours: EVENT}, {theirs: EVENT[[*range(98), 99, 98]]}, identity)
    with pytest.raises(InputError, match=f"does not line up .* '{ours}' at entry 98") as caught:
        read(swapped, ["nn.score"], 3, 7)
    assert not isinstance(caught.value, BadFileError)


@pytest.mark.parametrize("kind", ["uint64", "int32", "float64", "float32", "str"])
def test_an_identity_that_was_stored_in_another_type_agrees(read, kind):
    found = read(befriended({"event": EVENT}, {"event": EVENT.astype(kind)}), ["nn.score"])
    assert found["nn.score"].tolist() == list(range(100))


def test_large_event_numbers_are_compared_exactly(read):
    events = EVENT + 2**62
    with pytest.raises(InputError, match="does not line up"):
        read(befriended({"event": events}, {"event": events[::-1].astype("uint64")}), ["nn.score"])


MACRO = """void trees() {
  TFile file("trees.root", "recreate");
  for (TString name : {"plain", "indexed", "shuffled", "reversed"}) {
    auto tree = new TTree(name, "");
    int uid, run = 1;
    tree->Branch("uid", &uid);
    tree->Branch("run", &run);
    for (int i = 0; i < 9; i++) { uid = name == "reversed" ? 8 - i : i; tree->Fill(); }
    if (name == "indexed" || name == "reversed") tree->BuildIndex("uid");
    if (name == "shuffled") tree->SetBit(TTree::kEntriesReshuffled);
    tree->Write();
  }
}"""


def test_trees_in_doubtful_order_need_an_event_number(root_python, tmp_path, read):
    (tmp_path / "trees.C").write_text(MACRO)
    command = [root_python.with_name("root"), "-l", "-b", "-q", "trees.C"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    def uids(own, other, identity=()):
        files = [InputFile(str(tmp_path / "trees.root"), own, identity=identity)]
        return read(*with_friends(files, "f", (), tmp_path, other), ["f.uid"])["f.uid"].tolist()

    assert uids("indexed", "plain") == list(range(9))
    for trees in (("plain", "indexed"), ("plain", "shuffled"), ("shuffled", "plain")):
        with pytest.raises(InputError, match="may not line up"):
            uids(*trees)
        assert uids(*trees, identity=("uid",)) == list(range(9))
    with pytest.raises(InputError, match="does not line up"):
        uids("plain", "reversed", ("uid",))


def test_another_tree_reaches_the_friends():
    def moved(own, friend, tree):
        (file,) = with_tree([InputFile("a.root", own, (("nn", friend),))], tree)
        return file.tree, file.friends[0][1].tree

    assert moved("nominal", InputFile("nn.root", "nominal"), "up") == ("up", "up")
    assert moved("nominal/Events", InputFile("a.root", "nominal/Scores"), "up/Events") == ("up/Events", "up/Scores")
    for friend in (InputFile("nn.parquet"), InputFile("a.root", "Scores")):
        with pytest.raises(InputError, match="no counterpart for the tree 'up'"):
            moved("nominal", friend, "up")
    with pytest.raises(InputError, match="no trees"):
        with_tree([InputFile("a.npz")], "up")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder, columns = tmp_path_factory.mktemp("tables"), {"event": EVENT, "x": EVENT % 100 / 2}
    with uproot.recreate(folder / "a.root") as file:
        file.mktree("t", {"event": "i8", "x": "f8"}).extend(columns)
    pd.DataFrame(columns).to_parquet(folder / "a.parquet", row_group_size=30)
    pd.DataFrame(columns).to_csv(folder / "a.csv", index=False)
    np.savez(folder / "a.npz", **columns)
    return {path.suffix: InputFile(str(path)) for path in folder.iterdir()}


@pytest.mark.parametrize("has_friend", [False, True])
@pytest.mark.parametrize("ending", [".root", ".parquet", ".csv", ".npz"])
def test_any_range_of_any_columns(tables, ending, has_friend):
    name = "nn.event" if has_friend else "event"
    with open_input(InputFile(tables[ending].path, friends=(("nn", tables[".csv"]),) * has_friend)) as reader:
        assert reader.kinds([name, "x"]) == {name: "int64", "x": "float64"}
        with pytest.raises(InputError, match="has no column 'evnt'"):
            reader.kinds(["x", "evnt"])
        for start, stop in [(0, 0), (0, 5), (0, 32), (0, 100), (0, 999), (0, None), (31, 77), (99, None), (100, 120)]:
            chunks = list(reader.between([name], start, stop, 16))
            assert [value for chunk in chunks for value in chunk.columns[name]] == list(EVENT[start:stop])
            assert [(chunk.start, chunk.length) for chunk in reader.between([], start, stop, 16)] == [
                (chunk.start, chunk.length) for chunk in chunks
            ]


def test_the_start_of_a_csv_file_is_read_without_counting(tables, monkeypatch):
    with open_input(tables[".csv"]) as reader:
        monkeypatch.setattr(type(reader), "entries", property(lambda _: pytest.fail("The entries were counted")))
        assert sum(chunk.length for chunk in reader.between(["x"], 0, 40, 16)) == 40


@pytest.mark.parametrize("name", ["nano_dy.root:Events", "nano_dy_rntuple.root", "nano_dy_empty.root:Events"])
def test_kinds_are_the_listed_types(reference_data, name):
    with open_input(*find_files([name], reference_data, None)) as reader:
        types = dict(list(reader.types().items())[::7])
        assert reader.kinds(types) == types
