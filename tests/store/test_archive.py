import json
import pickle

import numpy as np
import pytest

from heppr.store import archive
from heppr.store.cache import Cache

RECORD = {
    "dense": np.arange(12.0).reshape(3, 4)[:, ::-1],
    "sparse": np.where(np.arange(5000) % 97, 0, np.nan),
    "compressed": np.arange(3000).reshape(3, -1) / 8,
    "sparse and compressed": np.where(np.arange(5000) % 7, 0, np.arange(5000)),
    "texts": np.array([["scale factor", "up"]] * 100),
    "empty": np.zeros((2, 0), np.uint8),
    "alone": np.array(True),
    "names": np.array([["é", "up"]]),
}


@pytest.fixture
def path(tmp_path):
    archive.write(tmp_path / "a.npz", {"format": 3}, [({"name": "x"}, RECORD)])
    return tmp_path / "a.npz"


def record_in(path):
    opened = archive.Archive(path)
    return opened.record(opened.index["records"][0]["arrays"])


def test_arrays_come_back_as_they_were_also_once_the_file_is_gone(path, tmp_path):
    archive.write(tmp_path / "copy.npz", {}, [({}, record_in(path))])
    record = record_in(tmp_path / "copy.npz")
    (tmp_path / "copy.npz").unlink()
    for found in (record, pickle.loads(pickle.dumps(record))):
        for name, values in RECORD.items():
            np.testing.assert_array_equal(found[name], values, strict=True)


def test_zeros_take_no_room_and_numpy_opens_the_file(path):
    assert path.stat().st_size < RECORD["sparse"].nbytes / 10
    with np.load(path) as opened:
        assert json.loads(opened["index"].tobytes())["format"] == 3


def test_an_array_that_many_records_have_is_stored_once(tmp_path):
    edges = np.random.default_rng(0).normal(size=5000)
    records = [({}, {"edges": edges.copy(), "keys": edges.view(np.int64)}) for _ in range(50)]
    archive.write(tmp_path / "a.npz", {}, records)
    assert (tmp_path / "a.npz").stat().st_size < 1.1 * edges.nbytes
    opened = archive.Archive(tmp_path / "a.npz")
    last = opened.record(opened.index["records"][-1]["arrays"])
    np.testing.assert_array_equal(last["edges"], edges, strict=True)
    np.testing.assert_array_equal(last["keys"], edges.view(np.int64), strict=True)


def test_a_changed_byte_is_found(path):
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content)
    with pytest.raises(archive.DAMAGE):
        archive.Archive(path)


def test_the_cache_forgets_what_was_used_longest_ago():
    cache, made = Cache(10), []
    for key in [*range(10), 0, 10, 0, 1]:
        cache.get((key,), lambda key=key: made.append(key), 1)
    assert made == [*range(11), 1]


@pytest.mark.parametrize("at_once", [1, 100, 1 << 20])
def test_some_records_of_several_archives_are_copied_without_the_others(tmp_path, monkeypatch, at_once):
    monkeypatch.setattr(archive, "_COPIED_AT_ONCE", at_once)
    rng, expected, chosen = np.random.default_rng(0), [], []
    for name in ("first.npz", "second.npz"):
        records = [RECORD | {"own": rng.normal(size=size)} for size in (10, 50_000, 20)]
        archive.write(tmp_path / name, {}, [({}, record) for record in records])
        opened = archive.Archive(tmp_path / name)
        expected += [records[2], RECORD, records[0]]
        first, _, last = (opened.record(entry["arrays"]) for entry in opened.index["records"])
        chosen += [last, RECORD, first]
    archive.write(tmp_path / "copy.npz", {}, [({}, record) for record in chosen])
    assert (tmp_path / "copy.npz").stat().st_size < 50_000
    opened = archive.Archive(tmp_path / "copy.npz")
    for entry, record in zip(opened.index["records"], expected, strict=True):
        for name, values in record.items():
            np.testing.assert_array_equal(opened.record(entry["arrays"])[name], values, strict=True)
