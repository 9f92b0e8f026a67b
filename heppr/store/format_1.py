"""Opening format 1, which named its records by text and gave every variation a fine histogram."""

from __future__ import annotations

from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from heppr import io
from heppr.columns import Array
from heppr.store import keys
from heppr.store.keys import NOMINAL, TRAIN, AxisKey, Key, Score, varied
from heppr.store.records import Records, Stored

_COUNTED = ("weights", "squares", "entries", "negative_entries")


def migrated(path: Path, index: dict[str, Any]) -> Records:
    """Return its records under today's keys. They have no signature, and no run reuses them."""
    groups: dict[str, dict[str, Array]] = {}
    with np.load(path, allow_pickle=False) as archive:
        for entry in archive.files:
            group, _, name = entry.rpartition("/")
            groups.setdefault(group, {})[name] = archive[entry]
    scores = _scores(index)
    bins = {name: groups[f"bins/{position}"] for position, name in enumerate(index["bins"])}
    stored = {
        Key.of_axis(keys.BINS, AxisKey(scores[name])): Stored(arrays | {"filled": _all(len(arrays["lowest"]))})
        for name, arrays in bins.items()
    }
    entries = {(sample, variant): (read, present) for sample, variant, read, present in index["entries"]}
    for position, old in enumerate(index["records"]):
        lowest = bins[old["score"]]["lowest"] if old["score"] in bins else np.zeros(0)
        for key, record in _converted(old, scores.get(old["score"], Score()), groups[f"records/{position}"], lowest):
            stored[key] = Stored(record, entries=entries.get((old["sample"], old["variant"])))
    clean = io.without_secrets
    files = {clean(name): stamp for stamps in index["files"].values() for name, stamp in stamps.items()}
    skipped = {clean(name): clean(reason) for name, reason in index["skipped"].items()}
    return Records(stored, {"": files}, skipped, [], index["max_entries"], index["passes"], index["versions"])


def _scores(index: dict[str, Any]) -> dict[str, Score]:
    """Say which score each text stands for. A binary job's may be any name."""
    configuration = index["configuration"]
    classes = [sample["name"] for sample in configuration.get("classes", ())]
    if classes:
        scores = {"prediction": Score("prediction")} | {f"class {own!r}": Score("class", "", own) for own in classes}
        return scores | {f"pair {a!r} {b!r}": Score("pair", "", a, b) for a, b in permutations(classes, 2)}
    if "target" in configuration:
        names = {record["detail"] for record in index["records"] if record["kind"] == "moments"}
        roles = ("residual", "response")
        return {"target": Score("target")} | {f"{role} {n!r}": Score(role, n) for n in names for role in roles}
    return {name: Score("discriminant", name) for name in index["bins"]}


def _all(length: int) -> Array:
    return np.packbits(np.ones(length, dtype=bool))


def _converted(
    old: dict[str, str], score: Score, arrays: dict[str, Array], lowest: Array
) -> list[tuple[Key, dict[str, Array]]]:
    key = Key(old["kind"], old["sample"], score, detail=old["detail"])
    filled, bounds = arrays.pop("filled", _all(len(lowest))), arrays.pop("bounds", None)
    record: dict[str, Array] = {name: values.astype(np.float64) for name, values in arrays.items()}
    if bounds is not None:
        return [(key, record | {"lowest": lowest[bounds[1:].astype(np.int64) - 1]})]
    if old["kind"] != "score":
        return [(key._replace(detail="") if old["kind"] == "moments" else key, record)]
    if old["variant"] not in ("", "train"):
        dense, rows = np.zeros((2, len(lowest))), np.unpackbits(filled, count=len(lowest)).view(bool)
        dense[:, rows] = record["weights"], record["squares"]
        name, _, direction = old["variant"].rpartition(" ")
        key = key._replace(kind=keys.HISTOGRAM, variant=varied(name, direction))
        return [(key, {"weights": dense[0], "squares": dense[1], "lowest": lowest})]
    key = key._replace(kind=keys.FINE, variant=TRAIN if old["variant"] else NOMINAL)
    totals = {name: record[name].sum(keepdims=True) for name in _COUNTED if name in record}
    if "entries" not in record:
        record["foreign"] = np.array(True)
    return [(key, record | {"filled": filled}), (key._replace(kind=keys.TOTALS, detail=keys.SELECTED), totals)]
