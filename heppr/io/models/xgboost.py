"""XGBoost's JSON and UBJSON, through its C interface.

Importing its Python package also imports scikit-learn and pandas where they are installed, which takes a second.
"""

from __future__ import annotations

import ctypes
import json
import re
import runpy
import weakref
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_uint64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from heppr.columns import Array
from heppr.io.faults import needing
from heppr.io.models.predictor import Predictor, Unusable, check_categories, without_placeholders


@cache
def _library() -> ctypes.CDLL:
    with needing("xgboost", "xgboost"):
        package = find_spec("xgboost")
        if package is None or package.origin is None:
            raise ImportError("xgboost")
    find_lib_path = runpy.run_path(str(Path(package.origin).with_name("libpath.py")))["find_lib_path"]
    library = ctypes.CDLL(find_lib_path()[0])
    library.XGBGetLastError.restype = c_char_p
    return library


def _call(function: str, *arguments: object) -> None:
    if getattr(_library(), function)(*arguments):
        message = _library().XGBGetLastError().decode(errors="replace").splitlines()[0]
        cause = re.sub(r"^\[[\d:]+\] \S+ ", "", message)
        raise Unusable(f"XGBoost refuses it, so it may be damaged: {cause[:200]}")


class Booster:
    """A forest that predicts on the calling thread, up to its best iteration if it names one."""

    def __init__(self, content: bytes) -> None:
        self._handle = c_void_p()
        _call("XGBoosterCreate", None, c_uint64(0), byref(self._handle))
        weakref.finalize(self, _library().XGBoosterFree, self._handle)
        _call("XGBoosterLoadModelFromBuffer", self._handle, content, c_uint64(len(content)))
        _call("XGBoosterSetParam", self._handle, b"nthread", b"1")
        _call("XGBoosterSetParam", self._handle, b"device", b"cpu")
        # This applies the parameters, which threads must not race to do.
        self.settings = self._json("XGBoosterSaveJsonConfig")["learner"]
        best, found, rounds = c_char_p(), c_int(), c_int()
        _call("XGBoosterGetAttr", self._handle, b"best_iteration", byref(best), byref(found))
        _call("XGBoosterBoostedRounds", self._handle, byref(rounds))
        self.rounds = min(int(best.value) + 1, rounds.value) if best.value else rounds.value
        request = {"type": 0, "training": False, "strict_shape": True, "missing": np.nan, "cache_id": 0}
        self._request = json.dumps(request | {"iteration_begin": 0, "iteration_end": self.rounds}).encode()

    def predict(self, matrix: Array) -> Array:
        """Return a row of outputs for each row of inputs."""
        array = json.dumps(matrix.__array_interface__).encode()
        shape, dimensions, values = POINTER(c_uint64)(), c_uint64(), POINTER(c_float)()
        results = byref(shape), byref(dimensions), byref(values)
        _call("XGBoosterPredictFromDense", self._handle, array, self._request, None, *results)
        # The buffer is XGBoost's, and this thread's next call overwrites it.
        size = ctypes.sizeof(c_float) * shape[0] * shape[1]
        return np.frombuffer(ctypes.string_at(values, size), np.float32).reshape(shape[0], shape[1])

    def features(self, field: str) -> list[str]:
        """Return each input's ``feature_name`` or ``feature_type``, or nothing if the model has none."""
        count, texts = c_uint64(), POINTER(c_char_p)()
        _call("XGBoosterGetStrFeatureInfo", self._handle, field.encode(), byref(count), byref(texts))
        return [texts[position].decode() for position in range(count.value)]

    def categories(self) -> list[list[object]]:
        """Return the categories of each input, as far as the model stores them. Text stands as its bytes."""
        model = self._json("XGBoosterSaveModelToBuffer", b'{"format": "json"}')["learner"]["gradient_booster"]
        return [each["values"] for each in model.get("gbtree", model)["model"].get("cats", {}).get("enc", [])]

    def _json(self, function: str, *arguments: object) -> Any:
        length, text = c_uint64(), c_void_p()
        _call(function, self._handle, *arguments, byref(length), byref(text))
        return json.loads(ctypes.string_at(text, length.value))


def load(content: bytes) -> Predictor:
    """Load what ``save_model`` wrote."""
    booster = Booster(content)
    if booster.settings["gradient_booster"]["name"] == "gblinear":
        raise Unusable("XGBoost's gblinear is not supported, only its trees. Write the linear model as an expression.")
    if "c" in booster.features("feature_type"):
        check_categories(booster.categories())
    return Predictor(
        f"XGBoost, {booster.settings['objective']['name']}, {booster.rounds} rounds",
        booster.predict,
        int(booster.settings["learner_model_param"]["num_feature"]),
        without_placeholders(booster.features("feature_name"), "f"),
        dtype=np.float32,
    )
