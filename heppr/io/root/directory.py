"""The names in a ROOT file. They are read here, since importing uproot takes longer than a small job's pass."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from heppr.io.root.compression import Decompressor
from heppr.io.source import Source
from heppr.remember import cached_property

_FOLDERS = ("TDirectory", "TDirectoryFile")
# A version above this has positions of 64 bits.
_SMALL_VERSIONS = 1000
# fNbytes, the version, fObjlen, fKeylen and fCycle.
_KEY = struct.Struct(">ihi4xhh")
_FOLDER_BYTES = 42


class Key(NamedTuple):
    """An object's record: ``stored_bytes`` at ``position``, of which the first ``key_bytes`` repeat this."""

    kind: str
    name: str
    cycle: int
    position: int
    stored_bytes: int
    key_bytes: int
    unpacked_bytes: int


class Directory:
    """The top folder of an open file, whose own record is at ``position``."""

    def __init__(self, source: Source, position: int) -> None:
        self.source, self._top = source, position
        self._folders: dict[int, dict[str, Key]] = {}

    def key(self, path: str) -> Key | None:
        """What has this path. Unless it ends in a cycle, such as ``;1``, that is the latest."""
        keys, rest = self._keys(self._top), path.lstrip("/")
        # An object's own name may hold a slash, as in pt/GeV.
        while (key := keys.get(rest) or keys.get(rest.rstrip("/"))) is None:
            name, _, rest = rest.partition("/")
            if (folder := keys.get(name)) is None or folder.kind not in _FOLDERS or not rest:
                break
            keys, rest = self._keys(folder.position + folder.key_bytes), rest.lstrip("/")
        return key

    def classes(self) -> dict[str, str]:
        """The class of everything in the file, by its path."""
        return dict(self._walk(self._top, ""))

    def record(self, key: Key) -> bytes:
        """An object's bytes, unpacked."""
        stored = self.source.fetch(key.position + key.key_bytes, key.stored_bytes - key.key_bytes)
        return bytes(Decompressor(self.source).whole(memoryview(stored), key.unpacked_bytes))

    def load(self, key: Key) -> Any:
        """What uproot makes of a record. It is not asked by name, since it takes a slash or a colon there apart."""
        import uproot

        file = self.in_uproot.file
        chunk = file.source.chunk(key.position, key.position + key.key_bytes)
        cursor = uproot.source.cursor.Cursor(key.position)
        return uproot.reading.ReadOnlyKey(chunk, cursor, {}, file, self.in_uproot, read_strings=True).get()

    @cached_property
    def in_uproot(self) -> Any:
        """The same folder as uproot gives it, which is closed with the source."""
        import uproot

        return uproot.open(self.source, object_cache=None, array_cache=None, use_threads=False)

    def _walk(self, position: int, prefix: str) -> Iterator[tuple[str, str]]:
        for name, key in self._keys(position).items():
            if name == key.name:
                yield prefix + name, key.kind
                if key.kind in _FOLDERS:
                    yield from self._walk(key.position + key.key_bytes, f"{prefix}{name}/")

    def _keys(self, position: int) -> dict[str, Key]:
        """A folder's keys, each under its name and cycle, and the latest also under its name alone."""
        if position not in self._folders:
            keys: dict[str, Key] = {}
            for key in _listed(self.source, position):
                keys[f"{key.name};{key.cycle}"] = key
                if key.cycle >= keys.get(key.name, key).cycle:
                    keys[key.name] = key
            self._folders[position] = keys
        return self._folders[position]


def _listed(source: Source, folder: int) -> Iterator[Key]:
    record = source.fetch(folder, min(_FOLDER_BYTES, source.size - folder))
    is_large = int.from_bytes(record[:2]) > _SMALL_VERSIONS
    length, start = struct.unpack_from(">10xi20xq" if is_large else ">10xi12xi", record)
    if not start:
        return
    # Some writers leave a few bytes out of the length.
    record = source.fetch(start, min(length + 8, source.size - start))
    _, position = _key_at(record, 0)
    (count,) = struct.unpack_from(">I", record, position)
    position += 4
    for _ in range(count):
        key, position = _key_at(record, position)
        yield key


def _key_at(record: bytes, start: int) -> tuple[Key, int]:
    stored_bytes, version, unpacked_bytes, key_bytes, cycle = _KEY.unpack_from(record, start)
    positions = ">q8x" if version > _SMALL_VERSIONS else ">i4x"
    (position,) = struct.unpack_from(positions, record, start + _KEY.size)
    kind, end = text_at(record, start + _KEY.size + struct.calcsize(positions))
    name, end = text_at(record, end)
    _, end = text_at(record, end)
    return Key(kind, name, abs(cycle), position, stored_bytes, key_bytes, unpacked_bytes), end


def text_at(record: bytes, start: int) -> tuple[str, int]:
    """A string that is stored after its length, and where it ends."""
    (length,) = struct.unpack_from("B", record, start)
    if length == 255:
        (length,), start = struct.unpack_from(">I", record, start + 1), start + 4
    end = start + 1 + length
    return record[start + 1 : end].decode(errors="surrogateescape"), end
