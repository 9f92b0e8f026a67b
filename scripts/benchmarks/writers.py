"""Writing simulated entries in each format."""

import subprocess
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import uproot
from benchmarks import simulation
from benchmarks.inputs import Input
from benchmarks.programs import ROOT
from benchmarks.simulation import Columns

# Each chunk becomes one basket of each branch in a file that uproot writes.
CHUNK = 250_000
SMALL_CHUNK = 8_000
COMPRESSIONS = {
    "zlib": uproot.ZLIB(1),
    "zstd": uproot.ZSTD(5),
    "lz4": uproot.LZ4(1),
    "lzma": uproot.LZMA(1),
    "none": None,
}


def write(spec: Input, part: str, entries: int, path: Path, index: int = 0) -> None:
    """Write one file. The entries depend on the model, the part and their number, and not on the format."""
    rng = np.random.default_rng(zlib.crc32(f"{spec.model} {part}".encode()) + index)
    model = getattr(simulation, spec.model)
    chunks = (model(rng, min(CHUNK, entries - start), part) for start in range(0, entries, CHUNK))
    if spec.ending != "root":
        _write_table(chunks, spec.ending, path)
    elif spec.by_root:
        plain = path.with_suffix(".plain")
        _write_with_uproot(chunks, "none", "tree", plain)
        setting = compression.code if (compression := COMPRESSIONS[spec.compression]) else 0
        # The macro gets bare names, so that no folder's name has to be quoted as C++.
        call = f'{Path(__file__).with_name("rewrite.C")}("{plain.name}", "{path.name}", {setting}, "{spec.layout}")'
        subprocess.run([str(ROOT), "-l", "-b", "-q", call], cwd=path.parent, check=True, stdout=subprocess.DEVNULL)
        plain.unlink()
    else:
        _write_with_uproot(chunks, spec.compression, spec.layout, path)


def _write_with_uproot(chunks: Iterator[Columns], compression: str, layout: str, path: Path) -> None:
    with uproot.recreate(path, compression=COMPRESSIONS[compression]) as file:
        first = next(chunks)
        types = {name: ak.Array(values).type.content for name, values in first.items()}
        table = (file.mkrntuple if layout == "rntuple" else file.mktree)("Events", types)
        step = SMALL_CHUNK if layout == "small-baskets" else CHUNK
        for chunk in chain([first], chunks):
            for start in range(0, len(next(iter(chunk.values()))), step):
                table.extend({name: values[start : start + step] for name, values in chunk.items()})


def _write_table(chunks: Iterator[Columns], ending: str, path: Path) -> None:
    table = pa.concat_tables(map(pa.table, chunks))
    columns = {name: table[name].to_numpy() for name in table.column_names}
    if ending == "parquet":
        pyarrow.parquet.write_table(table, path)
    elif ending == "csv":
        pyarrow.csv.write_csv(table, path)
    elif ending == "npz":
        np.savez(path, **columns)
    else:
        with h5py.File(path, "w") as top:
            records = np.rec.fromarrays(list(columns.values()), names=list(columns))
            top.create_dataset("Events", data=records, compression="lzf", shuffle=True)
