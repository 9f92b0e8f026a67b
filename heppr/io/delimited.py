"""CSV and TSV files, plain or gzipped, streamed by DuckDB."""

from __future__ import annotations

import glob
import gzip
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from heppr.io.dialect import MISSING, is_spaced, with_tabs, work_out
from heppr.io.files import InputFile, is_url
from heppr.io.source import open_source
from heppr.io.table import Chunk, Table
from heppr.io.tape import recut

# With more threads DuckDB reads ahead without bound, and uses more time in all.
_SETTINGS: dict[str, Any] = {"threads": 1, "autoinstall_known_extensions": False, "autoload_known_extensions": False}
_BUFFER_BYTES = 4 << 20
_MOST_REJECTS = 10_000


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
                if is_spaced(self._path):
                    copy = Path(resources.enter_context(TemporaryDirectory()), "table.tsv")
                    with copy.open("w", encoding="utf-8") as text:
                        text.writelines(with_tabs(self._path))
                    self._path = str(copy)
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
            batches = iter(cursor.sql(self._query(names)).to_arrow_reader(size))
            # A file cannot be divided between workers, so its next lines are split while these are converted and used.
            with ThreadPoolExecutor(1) as ahead:
                coming = ahead.submit(next, batches, None)
                while (batch := coming.result()) is not None:
                    coming = ahead.submit(next, batches, None)
                    columns = {name: self._convert(name, batch.column(at), position) for at, name in enumerate(names)}
                    yield Chunk(position, len(batch), columns)
                    position += len(batch)
            self._check_rejects(cursor)
        if self._dialect.is_gzipped:
            # DuckDB does not look at the checksum.
            with gzip.open(self._path) as file:
                while file.read(_BUFFER_BYTES):
                    pass

    def _check_rejects(self, cursor: Any) -> None:
        """DuckDB sets aside each line that does not fit the table. Only a line of spaces may stay there."""
        rejects = cursor.sql("SELECT line, csv_line, error_message FROM reject_errors ORDER BY line").fetchall()
        for count, (line, text, message) in enumerate(rejects, 1):
            if text.strip() or count == _MOST_REJECTS:
                raise BadFileError(f"{self._label}, line {line}, is not a row of its table. {message.strip(' .')}.")

    def _query(self, names: Sequence[str]) -> str:
        # Columns go by position, so no name from the file or the user enters the query.
        dialect, aliases = self._dialect, {name: f"c{index}" for index, name in enumerate(self.types)}
        options = {
            "delim": _literal(dialect.delimiter),
            "quote": _literal(dialect.quote),
            "escape": _literal(dialect.quote),
            "skip": dialect.skipped_rows,
            "columns": "{" + ", ".join(f"{alias}: 'VARCHAR'" for alias in aliases.values()) + "}",
            "compression": "'gzip'" if dialect.is_gzipped else "'none'",
            "buffer_size": _BUFFER_BYTES,
            "allow_quoted_nulls": False,
            "auto_detect": False,
            "header": False,
            "hive_partitioning": False,
            "store_rejects": True,
            "rejects_limit": _MOST_REJECTS,
        }
        arguments = ", ".join(f"{key}={value}" for key, value in options.items())
        # In a file of one column, a quoted empty cell is a missing value and not a blank row.
        is_filled = f"trim(concat({', '.join(aliases.values())})) <> ''" + (" OR c0 = ''" if len(aliases) == 1 else "")
        return (
            f"SELECT {', '.join(aliases[name] for name in names) or 'true'} "
            f"FROM read_csv({_literal(glob.escape(self._path))}, {arguments}) "
            f"WHERE CASE WHEN c0 >= '!' THEN true ELSE {is_filled} END"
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
        expected = "true or false" if kind == "bool" else f"a number with a decimal {mark} and no grouping"
        raise InputError(
            f"{self._label} has {cells[low].as_py()!r} in the column {name!r}, in row {position + low + 1:,} below the "
            f"header. Expected {expected}."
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
            if "invalid state" in str(error):
                raise BadFileError(f"{self._label} mixes line endings, or has a stray quote. Save it again.") from error
            raise


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


open_table = DelimitedTable
