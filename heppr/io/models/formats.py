"""Telling the formats of models apart, and loading each content once in a process."""

from __future__ import annotations

import codecs
import hashlib
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

from heppr.errors import HepprError, InputError
from heppr.io.models import onnx
from heppr.io.models.predictor import Predictor, Unusable

_HEAD = 4096
_LARGEST = 2**31
"""In bytes, as for ONNX itself. It bounds what a compressed file may unpack to."""

_STARTS = {
    "xgboost": rb"\s*\{.*learner",
    "lightgbm": rb"tree\r?\nversion=",
    "tmva": rb"\s*<.*MethodSetup",
}
_EXPORTS = {
    "XGBoost": 'model.save_model("model.json")',
    "LightGBM": 'model.booster_.save_model("model.txt")',
    "scikit-learn": 'open("model.onnx", "wb").write(skl2onnx.to_onnx(model, X[:1].astype("f4")).SerializeToString())',
    "PyTorch": 'torch.onnx.export(model, (x,), "model.onnx")',
    "Keras": 'model.export("model.onnx", format="onnx")',
}
_RUN_CODE = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".sav", ".dill"), ("XGBoost", "LightGBM", "scikit-learn")),
    **dict.fromkeys((".pt", ".pth", ".ckpt"), ("PyTorch",)),
    ".keras": ("Keras",),
}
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
            raise Unusable(_refusal(data[:_HEAD], file))
        names = onnx.weight_files(data) if format == "onnx" else []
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
    if content.format == "onnx":
        return onnx.load(content.data, content.weights)
    return import_module(f"heppr.io.models.{content.format}").load(content.data)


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
            head = _unpacked(stream.read(_HEAD), _HEAD)
    except (OSError, zlib.error):
        return False
    return file.suffix.lower() in _RUN_CODE or _format(head, file) is not None


def _unpacked(data: bytes, limit: int) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        data = zlib.decompressobj(wbits=31).decompress(data, limit)
    return data.removeprefix(codecs.BOM_UTF8)


def _format(head: bytes, file: Path) -> str | None:
    for format, start in _STARTS.items():
        if re.match(start, head, re.DOTALL):
            return format
    return "onnx" if ".onnx" in map(str.lower, file.suffixes) and head.startswith(b"\x08") else None


def _refusal(head: bytes, file: Path) -> str:
    libraries = _RUN_CODE.get(file.suffix.lower(), ())
    if libraries or re.match(rb"\x80[\x02-\x05]|PK\x03\x04|\x89HDF", head):
        reason = "It is a pickle or a checkpoint, which can run code when it is loaded."
    else:
        reason = "It is not XGBoost's JSON or UBJSON, LightGBM's text, a .onnx file or TMVA's weights XML."
    lines = "".join(f"\n    {library}: {_EXPORTS[library]}" for library in libraries or _EXPORTS)
    return f"{reason} Export the model where you trained it:{lines}"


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
