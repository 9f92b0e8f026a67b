"""Universal Binary JSON, as far as XGBoost writes it.

XGBoost could read it for us, but would then use the trees before they are checked.
"""

from __future__ import annotations

from io import BytesIO
from typing import Any

import numpy as np

from heppr.io.models.predictor import Damaged

_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(content: bytes) -> Any:
    """Return what `json.loads` would return for the same document."""
    stream = BytesIO(content)
    return _value(stream, _take(stream, 1))


def _value(stream: BytesIO, marker: bytes) -> Any:
    if marker in _CONSTANTS:
        return _CONSTANTS[marker]
    if marker == b"S":
        return _text(stream, _take(stream, 1))
    if marker == b"[":
        return _list(stream)
    if marker == b"{":
        members = {}
        while (marker := _take(stream, 1)) != b"}":
            key = _text(stream, marker)
            members[key] = _value(stream, _take(stream, 1))
        return members
    return _numbers(stream, marker, 1)[0]


def _list(stream: BytesIO) -> list[Any]:
    marker = _take(stream, 1)
    if marker == b"$":
        kind, _, count_marker = _take(stream, 1), _take(stream, 1), _take(stream, 1)
        return _numbers(stream, kind, _numbers(stream, count_marker, 1)[0])
    if marker == b"#":
        count = _numbers(stream, _take(stream, 1), 1)[0]
        return [_value(stream, _take(stream, 1)) for _ in range(count)]
    items = []
    while marker != b"]":
        items.append(_value(stream, marker))
        marker = _take(stream, 1)
    return items


def _text(stream: BytesIO, length_marker: bytes) -> str:
    return _take(stream, _numbers(stream, length_marker, 1)[0]).decode()


def _numbers(stream: BytesIO, marker: bytes, count: int) -> list[Any]:
    if marker not in _NUMBERS:
        raise Damaged(f"byte {stream.tell()} is not valid UBJSON")
    dtype = np.dtype(_NUMBERS[marker])
    return np.frombuffer(_take(stream, count * dtype.itemsize), dtype).tolist()


def _take(stream: BytesIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise Damaged("it is cut off")
    return data
