"""A damaged tree gives a clear error, or the values that were written, or what uproot itself makes of it."""

import struct

import awkward as ak
import numpy as np
import pytest
import uproot

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile

ENTRY = np.arange(300)
COLUMNS = {"x": ENTRY / 2, "jets": ak.unflatten(np.repeat(ENTRY, ENTRY % 3).astype(np.float32), ENTRY % 3)}
TRIALS = 120


def write(path, kind="TTree", codec=None):
    with uproot.recreate(path, compression=codec) as file:
        first, *others = ({name: values[at : at + 100] for name, values in COLUMNS.items()} for at in (0, 100, 200))
        table = (file.mktree if kind == "TTree" else file.mkrntuple)("events", first)
        for batch in others:
            table.extend(batch)
    return path.read_bytes()


def places_that_matter(path):
    """The bytes of the header, the list of keys and the table's own record, and the keys and ends of baskets."""
    with uproot.open(path) as file:
        key, table = file.key("events"), file["events"]
        spans = [(0, 64), (file.fSeekKeys, file.fNbytesKeys), (key.fSeekKey, key.fNbytes)]
        if not isinstance(table, uproot.TTree):
            return np.arange(path.stat().st_size)
        for branch in table.branches:
            for start, size in zip(branch.member("fBasketSeek")[:3], branch.member("fBasketBytes"), strict=False):
                spans += [(start, 90), (start + size - 40, 40)]
    return np.concatenate([np.arange(start, start + size) for start, size in spans])


def damaged(whole, places, rng):
    data = np.frombuffer(whole, np.uint8).copy()
    # Most zeros are padding, so only the bytes up to three before another one are chosen.
    is_used = np.convolve(data != 0, np.ones(4))[3:] > 0
    at = rng.choice(places[is_used[places]])
    match rng.integers(3):
        case 0:
            data[at] ^= 1 << rng.integers(8)
        case 1:
            data[at] = rng.choice([0, 0x7F, 0x80, 0xFF])
        case 2:
            data[at : at + 8] = 0
    return data.tobytes()


def by_uproot(path, name):
    with uproot.open(path, use_threads=False) as file:
        return file["events"][name].array()


def assert_sound(path, read):
    """Return whether the file was refused."""
    try:
        found = read(InputFile(str(path), "events"), list(COLUMNS), parts=2, size=70)
    except InputError as error:
        message = str(error)
    else:
        assert list(found) == list(COLUMNS)
        for name, values in found.items():
            assert len(values) == len(ENTRY)
            if values.tolist() != COLUMNS[name].tolist():
                np.testing.assert_equal(values.tolist(), by_uproot(path, name).tolist())
        return False
    assert path.name in message
    return True


@pytest.mark.parametrize(("kind", "codec"), [("TTree", None), ("TTree", uproot.ZLIB(1)), ("RNTuple", None)], ids=str)
def test_random_damage(tmp_path, read, kind, codec):
    path, rng = tmp_path / "a.root", np.random.default_rng(25)
    whole = write(path, kind, codec)
    places = places_that_matter(path)
    refused = 0
    for _ in range(TRIALS):
        path.write_bytes(damaged(whole, places, rng))
        refused += assert_sound(path, read)
    assert 0.1 * TRIALS < refused < 0.9 * TRIALS


@pytest.mark.parametrize(
    "edges", [(0, 100 - 2**63, 200, 300), (-(2**63), 100, 200, 300), (0, 200, 100, 300), (0, 100, 200, 2**40)]
)
def test_baskets_that_do_not_follow_on(tmp_path, read, edges):
    path = tmp_path / "a.root"
    path.write_bytes(write(path).replace(struct.pack(">4q", 0, 100, 200, 300), struct.pack(">4q", *edges)))
    with pytest.raises(BadFileError, match=r"a\.root.*baskets of the branch 'x'"):
        read(path, ["x"])


@pytest.mark.parametrize("stated", [-1, 0, 200, 301, 2**60])
def test_a_tree_whose_count_is_not_that_of_its_branches(tmp_path, read, stated):
    path = tmp_path / "a.root"
    whole = write(path)
    with uproot.open(path) as file:
        start = whole.index(struct.pack(">q", 300), file.key("events").fSeekKey)
    path.write_bytes(whole[:start] + struct.pack(">q", stated) + whole[start + 8 :])
    with pytest.raises(InputError, match=r"has (only )?300 entries, but its tree has|negative number of entries"):
        read(path, ["x"])


def test_a_damaged_file_does_not_spoil_the_next(tmp_path, written_by_root, read):
    path = tmp_path / "a.root"
    data = bytearray(write(path))
    with uproot.open(path) as file:
        version = file.key("events").data_cursor.index + 5
    data[version] = 99
    path.write_bytes(data)
    models = dict(uproot.classes["TTree"].known_versions)
    assert_sound(path, read)
    assert uproot.classes["TTree"].known_versions == models
    assert read(written_by_root / "tree_0.root", ["vector"])["vector"][:3].tolist() == [[], [1], [2, 3]]
