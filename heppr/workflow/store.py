"""``histograms.npz``: the filled histograms and their configuration, as plain arrays and JSON."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from heppr.binning.counts import Bins
from heppr.columns import Array
from heppr.errors import OutputError
from heppr.fill.histograms import Histograms
from heppr.fill.requests import Key, Kind, Record
from heppr.version import __version__

FORMAT = 1
NAME = "histograms.npz"


def save(path: Path, histograms: Histograms, configuration: dict[str, Any]) -> None:
    """Write the histograms, with the resolved configuration that `heppr.load` reads them by."""
    arrays: dict[str, Any] = {}
    for position, bins in enumerate(histograms.bins.values()):
        arrays |= {f"bins/{position}/lowest": bins.lowest, f"bins/{position}/highest": bins.highest}
    for position, (key, record) in enumerate(histograms.records.items()):
        arrays |= {f"records/{position}/{name}": values for name, values in _packed(key, record).items()}
    index = {
        "format": FORMAT,
        "versions": histograms.versions,
        "configuration": configuration,
        "bins": list(histograms.bins),
        "records": [key._asdict() | {"signature": histograms.signatures[key]} for key in histograms.records],
        "files": histograms.files,
        "skipped": histograms.skipped,
        "max_entries": histograms.max_entries,
        "entries": [[*key, *counts] for key, counts in histograms.entries.items()],
        "passes": histograms.passes,
    }
    np.savez(path, index=np.frombuffer(json.dumps(index).encode(), np.uint8), **arrays)


def _packed(key: Key, record: Record) -> Record:
    """Leave out the bins of a shared axis that this sample has no entry in."""
    if key.kind is not Kind.SCORE or "entries" not in record:
        return {name: _narrowed(values) for name, values in record.items()}
    filled = record["entries"] > 0
    rows = filled.nonzero()[0]
    return {name: _narrowed(values.take(rows)) for name, values in record.items()} | {"filled": np.packbits(filled)}


def _unpacked(stored: Record, bins: Bins | None) -> Record:
    if bins is None or "filled" not in stored:
        return {name: values.astype(np.int64 if name == "bounds" else np.float64) for name, values in stored.items()}
    rows = np.unpackbits(stored.pop("filled")).nonzero()[0]
    record = {name: np.zeros(len(bins)) for name in stored}
    for name, values in stored.items():
        record[name][rows] = values
    return record


def _narrowed(values: Array) -> Array:
    """Return whole numbers in the narrowest type that holds them."""
    if (
        not np.array_equal(values.flat[:64], np.trunc(values.flat[:64]))
        or not 0 <= values.min(initial=0) <= values.max(initial=0) < 2**32
    ):
        return values
    narrow = values.astype(np.min_scalar_type(int(values.max(initial=0))))
    return narrow if np.array_equal(narrow, values) else values


def restore(folder: Path) -> tuple[Histograms, dict[str, Any]]:
    """Read what `save` wrote into a folder."""
    path = folder / NAME
    if not path.is_file():
        raise OutputError(f"{folder} holds no stored histograms ({NAME}). Fill them with heppr run.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            index = json.loads(archive["index"].tobytes())
            if index["format"] != FORMAT:
                raise OutputError(
                    f"{path} has format {index['format']}, and heppr {__version__} reads {FORMAT}. Upgrade heppr."
                )
            groups: dict[str, dict[str, Array]] = {}
            for entry in archive.files:
                group, _, name = entry.rpartition("/")
                groups.setdefault(group, {})[name] = archive[entry]
        keys = [
            Key(each["sample"], each["variant"], Kind(each["kind"]), each["score"], each["detail"])
            for each in index["records"]
        ]
        bins = {score: Bins(**groups[f"bins/{position}"]) for position, score in enumerate(index["bins"])}
        histograms = Histograms(
            bins=bins,
            records={
                key: _unpacked(groups[f"records/{position}"], bins.get(key.score)) for position, key in enumerate(keys)
            },
            signatures={key: each["signature"] for key, each in zip(keys, index["records"], strict=True)},
            files=index["files"],
            skipped=index["skipped"],
            max_entries=index["max_entries"],
            entries={(sample, variant): (read, present) for sample, variant, read, present in index["entries"]},
            passes=index["passes"],
            versions=index["versions"],
        )
        return histograms, index["configuration"]
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise OutputError(f"{path} is damaged ({error}). Fill it again with heppr run --refill.") from error
