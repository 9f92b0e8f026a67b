"""Telling the formats of models apart, and loading each content once in a process."""

from __future__ import annotations

import codecs
import hashlib
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from heppr.errors import HepprError, InputError
from heppr.io.models import lightgbm, onnx, tmva, xgboost
from heppr.io.models.onnx_nodes import weight_files
from heppr.io.models.predictor import Damaged, Predictor, Unusable
from heppr.io.models.refusals import known_refusal, refusal
from heppr.remember import cached_property

_HEAD = 2**14
_LARGEST = 2**31
"""In bytes, as for ONNX itself. It bounds what a compressed file may unpack to."""

_STARTS = {
    "xgboost": rb'\s*\{.*learner["{]',
    "lightgbm": rb"tree\r?\nversion=",
    "tmva": rb"\s*<.*MethodSetup",
}
_LOADERS = {"xgboost": xgboost.load, "lightgbm": lightgbm.load, "tmva": tmva.load}
_loading = Lock()


@dataclass(frozen=True)
class Content:
    """All the bytes of a model. Two are equal if their hashes are."""

    format: str
    digest: str
    data: bytes = field(compare=False, repr=False)
    weights: Mapping[str, bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, data: bytes, file: Path = Path()) -> Content:
        """Recognise the bytes, and add the weights that they refer to from beside the file."""
        format = _format(data[:_HEAD], file)
        if format is None:
            raise Unusable(refusal(data[:_HEAD], file))
        names = weight_files(data) if format == "onnx" else []
        weights = {name: (file.parent / name).read_bytes() for name in names}
        digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in (data, *weights.values())))
        return cls(format, digest.hexdigest(), data, weights)

    @cached_property
    def predictor(self) -> Predictor:
        """The model, ready to predict."""
        with _loading:
            return _load(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Content, (self.format, self.digest, self.data, self.weights)


# On a cluster, each task brings its own copy of the content.
@lru_cache(maxsize=64)
def _load(content: Content) -> Predictor:
    try:
        # Numbers that a damaged file makes infinite are refused where they matter.
        with np.errstate(all="ignore"):
            if content.format == "onnx":
                return onnx.load(content.data, content.weights)
            return _LOADERS[content.format](content.data)
    except KeyError as error:
        raise Damaged(f"it lacks {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RecursionError, ParseError) as error:
        raise Damaged(f"a part of it is cut off or cannot be read ({str(error)[:200]})") from error


def read(file: Path) -> Content:
    """Read a model's file, which may be compressed with gzip."""
    if file.stat().st_size > _LARGEST or len(data := _unpacked(file.read_bytes(), _LARGEST + 1)) > _LARGEST:
        raise Unusable("It is larger than 2 GiB.")
    return Content.of(data, file)


def is_model(path: str | Path) -> bool:
    """Whether a local file is a trained model, be it in a format that is refused."""
    file = Path(path)
    try:
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            head = _unpacked(stream.read(_HEAD), _HEAD, is_head=True)
    except (OSError, zlib.error):
        return False
    return _format(head, file) is not None or known_refusal(head, file) is not None


def _unpacked(data: bytes, limit: int, *, is_head: bool = False) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        unpacker = zlib.decompressobj(wbits=31)
        data = unpacker.decompress(data, limit)
        if not (unpacker.eof or is_head or len(data) == limit):
            raise Damaged("it is cut off")
    return data.removeprefix(codecs.BOM_UTF8)


def _format(head: bytes, file: Path) -> str | None:
    for format, start in _STARTS.items():
        if re.match(start, head, re.DOTALL):
            return format
    return "onnx" if ".onnx" in map(str.lower, file.suffixes) and head.startswith(b"\x08") else None


@contextmanager
def blaming(model: str) -> Iterator[None]:
    """Turn whatever goes wrong with a model into an error that names it. It is never one to skip a file for."""
    try:
        yield
    except HepprError:
        raise
    except Unusable as error:
        raise InputError(f"Cannot use {model}. {error}") from None
    except ImportError as error:
        raise InputError(f"Cannot use {model}: {error}.") from error
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        raise InputError(f"Cannot use {model}: {cause}.") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(f"Cannot use {model}, which fails with {type(error).__name__}: {cause}.") from error
