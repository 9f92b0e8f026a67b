"""CSV and TSV files, plain or gzipped, streamed by DuckDB."""

from __future__ import annotations

import glob
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from heppr.columns import Column
from heppr.errors import BadFileError, InputError
from heppr.io.arrow import from_arrow
from heppr.io.dialect import MISSING, work_out
from heppr.io.files import InputFile, is_url
from heppr.io.source import open_source
from heppr.io.table import Chunk, Table
from heppr.io.tape import recut

_SETTINGS: dict[str, Any] = {"threads": 2, "autoinstall_known_extensions": False, "autoload_known_extensions": False}
_BUFFER_BYTES = 4 << 20


class DelimitedTable(Table):
    """Every cell is read as text and converted strictly, so that none is rounded or dropped."""

    def __init__(self, file: InputFile) -> None:
        self._label = self._path = file.path
        with ExitStack() as resources:
            with open_source(file.path) as source:
                if is_url(file.path):
                    folder = Path(resources.enter_context(TemporaryDirectory()))
                    copy = folder / ("table.csv.gz" if file.path.partition("?")[0].endswith(".gz") else "table.csv")
                    with copy.open("wb") as target:
                        shutil.copyfileobj(source, target, _BUFFER_BYTES)
                    self._path = str(copy)
            self._connection = resources.enter_context(duckdb.connect(config=_SETTINGS))
            with self._explained():
                self._dialect = work_out(self._path, self._label, self._connection)
            self.resources.push(resources.pop_all())

    @cached_property
    def entries(self) -> int:
        return sum(batch.length for batch in self._batches([], 1 << 16))

    @property
    def types(self) -> dict[str, str]:
        return self._dialect.types

    def boundaries(self, names: Sequence[str]) -> None:
        return None

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        return recut(self._batches(names, size), start, stop, size)

    def _batches(self, names: Sequence[str], size: int) -> Iterator[Chunk]:
        position = 0
        with self._explained(), closing(self._connection.cursor()) as cursor:
            cursor.execute("SET enable_progress_bar = false")
            for batch in cursor.sql(self._query(names)).to_arrow_reader(size):
                columns = {name: self._convert(name, batch.column(index), position) for index, name in enumerate(names)}
                yield Chunk(position, len(batch), columns)
                position += len(batch)

    def _query(self, names: Sequence[str]) -> str:
        # Columns go by position, so no name from the file or the user enters the query.
        dialect, aliases = self._dialect, {name: f"c{index}" for index, name in enumerate(self.types)}
        options = {
            "delim": _literal(dialect.delimiter),
            "quote": _literal(dialect.quote),
            "escape": _literal(dialect.quote),
            "skip": dialect.skipped_rows,
            "columns": "{" + ", ".join(f"{alias}: 'VARCHAR'" for alias in aliases.values()) + "}",
            "compression": "'gzip'" if self._path.lower().endswith(".gz") else "'none'",
            "buffer_size": _BUFFER_BYTES,
            # In a file of one column, "" is a missing value and an empty line is not.
            "allow_quoted_nulls": len(aliases) > 1,
            "auto_detect": False,
            "header": False,
            "hive_partitioning": False,
        }
        return (
            f"SELECT {', '.join(aliases[name] for name in names) or 'true'} "
            f"FROM read_csv({_literal(glob.escape(self._path))}, {', '.join(f'{key}={value}' for key, value in options.items())}) "
            f"WHERE coalesce({', '.join(aliases.values())}) IS NOT NULL"
        )

    def _convert(self, name: str, cells: Any, position: int) -> Column:
        kind = self.types[name]
        if kind == "string":
            return from_arrow(pc.utf8_trim_whitespace(cells))
        try:
            return from_arrow(self._parse(cells, kind))
        except pa.ArrowInvalid:
            low, high = 0, len(cells)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                self._parse(cells[low:middle], kind)
                low = middle
            except pa.ArrowInvalid:
                high = middle
        mark = "comma" if self._dialect.decimal == "," else "point"
        raise InputError(
            f"{self._label} has {cells[low].as_py()!r} in the column {name!r}, in row {position + low + 1:,} below the "
            f"header. Expected {'true or false' if kind == 'bool' else f'a number with a decimal {mark} and no grouping'}."
        )

    def _parse(self, cells: Any, kind: str) -> Any:
        decimal = self._dialect.decimal
        if kind != "float64" or decimal != ",":
            try:
                return cells.cast(kind)
            except pa.ArrowInvalid:
                pass
        cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
        if decimal == ",":
            # Beside decimal commas a point groups thousands, and must not pass as a decimal one.
            cells = pc.replace_substring(cells, ".", "_")
        if decimal != ".":
            cells = pc.replace_substring(cells, ",", ".")
        try:
            return cells.cast(kind)
        except pa.ArrowInvalid:
            return cells.cast(pa.float64())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise BadFileError(f"{self._label} is not UTF-8 text. Save it as CSV in UTF-8.") from error
        except (duckdb.Error, OSError) as error:
            if not (found := re.search(r"CSV Error on Line: (\d+)\n(?:Original Line: .*\n+)?(.*)", str(error))):
                raise
            raise BadFileError(
                f"{self._label}, line {found[1]}, is not a row of its table. {found[2].strip(' .')}."
            ) from error


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


open_table = DelimitedTable
