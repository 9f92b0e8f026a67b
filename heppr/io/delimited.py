"""CSV and TSV files, plain or gzipped. Arrow splits and converts them, a block of lines at a time."""

from __future__ import annotations

import gzip
import io
import re
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from heppr.columns import Array, Column
from heppr.errors import BadFileError, InputError
from heppr.io.arrays import has_wide_integers
from heppr.io.arrow import from_arrow
from heppr.io.column_buffer import recut
from heppr.io.dialect import MISSING, work_out
from heppr.io.files import InputFile
from heppr.io.source import open_source
from heppr.io.table import Chunk, Table, refuse_tree

_SAMPLE_LINES = 2048
_BLOCK_BYTES = 2 << 20
_LONGEST_ROW = 16 << 20
_IS_MISSING = f"^(?:{'|'.join(MISSING)}|nan|NaN)$"
# In an expression these are constants, which a column such as True must not replace.
_CONSTANTS = ("true", "false", "nan", "inf", "pi")


class DelimitedTable(Table):
    """Every cell is read as text and converted strictly, so that none is rounded or dropped."""

    def __init__(self, file: InputFile) -> None:
        refuse_tree(file)
        self._path = file.path
        with closing(self._blocks(0)) as blocks:
            lines = next(blocks, b"").split(b"\n", _SAMPLE_LINES)[:-1]
        self._dialect = work_out([line.decode() for line in lines], file.path)

    @cached_property
    def entries(self) -> int:
        return sum(map(len, self._tables([])))

    @property
    def types(self) -> dict[str, str]:
        return self._dialect.types

    def has(self, name: str) -> bool:
        return self._stored_name(name) is not None

    def boundaries(self, names: Sequence[str]) -> None:
        return None

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        return recut(self._batches({name: self._stored_name(name) or name for name in names}), start, stop, size)

    def _stored_name(self, name: str) -> str | None:
        """Spreadsheets and people change the letter case of names, so any will do that means only one column."""
        if name in self.types:
            return name
        matches = [stored for stored in self.types if stored.casefold() == name.casefold()]
        return matches[0] if len(matches) == 1 and name.casefold() not in _CONSTANTS else None

    def _batches(self, names: dict[str, str]) -> Iterator[Chunk]:
        position = 0
        # A file cannot be divided between workers, so its next lines are split while these are converted and used.
        with closing(self._tables(list(set(names.values())))) as tables, ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(next, tables, None)
            while (table := coming.result()) is not None:
                coming = ahead.submit(next, tables, None)
                for batch in table.to_batches():
                    columns = {name: self._convert(stored, batch[stored], position) for name, stored in names.items()}
                    yield Chunk(position, len(batch), columns)
                    position += len(batch)

    def _blocks(self, skipped_lines: int) -> Generator[bytes]:
        """Whole lines, each ended by a line feed."""
        with open_source(self._path) as source:
            buffered = io.BufferedReader(source, _BLOCK_BYTES)
            is_gzipped = buffered.peek(2).startswith(b"\x1f\x8b")
            try:
                with io.TextIOWrapper(gzip.open(buffered) if is_gzipped else buffered, "utf-8-sig") as text:
                    for _ in range(skipped_lines):
                        text.readline()
                    while block := text.read(_BLOCK_BYTES) + text.readline():
                        yield block.encode() + b"\n" * (not block.endswith("\n"))
            except UnicodeError as error:
                raise InputError(f"{self._path} is not UTF-8 text. Save it as CSV in UTF-8.") from error

    def _tables(self, names: list[str]) -> Generator[Any]:
        line, held = self._dialect.skipped_lines + 1, b""
        for block in self._blocks(line - 1):
            held += block
            if (table := self._split(held, names, line)) is not None:
                yield table
                line, held = line + held.count(b"\n"), b""
            elif len(held) > _LONGEST_ROW:
                break
        if held:
            line += held.count(b"\n", 0, held.rindex(self._dialect.quote.encode()))
            raise BadFileError(f"{self._path}, line {line}, is not a row of its table. A quote is never closed.")

    def _split(self, block: bytes, names: list[str], line: int) -> Any:
        """The cells of some lines, or None if these end within quotes."""
        dialect, names = self._dialect, names or list(self.types)[:1]
        # Arrow takes an open quote without a word. It is told by its swallowing a last row of too many cells.
        marker = dialect.delimiter * len(self.types)
        block = self._tidy(b"\n" + block) + marker.encode()
        rejected: list[Any] = []

        def reject(row: Any) -> str:
            rejected.append(row)
            return "skip"

        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=list(self.types)),
            csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote,
                newlines_in_values=True,
                invalid_row_handler=reject,
            ),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )
        if not rejected or rejected[-1].text != marker:
            return None
        if len(rejected) > 1:
            lines = block[1 : -len(marker)]
            if (trimmed := self._without_trailing_separators(lines)) != lines:
                return self._split(trimmed, names, line)
            row = rejected[0]
            line += block.count(b"\n", 0, block.find(b"\n%b\n" % row.text.encode()))
            raise BadFileError(
                f"{self._path}, line {line}, is not a row of its table. "
                f"Expected {row.expected_columns} cells, but it has {row.actual_columns}."
            )
        return table

    def _tidy(self, block: bytes) -> bytes:
        """Take out what Arrow would read as cells: the spaces that align columns, and the separators of blank rows."""
        delimiter, quote = self._dialect.delimiter.encode(), self._dialect.quote.encode()
        if delimiter == b" ":
            cells = (
                re.compile(rb"(?:%b[^%b]*%b|\S)+" % (quote, quote, quote)).findall if quote in block else bytes.split
            )
            return b"\n".join(b" ".join(cells(line)) for line in block.split(b"\n"))
        if quote in block and delimiter + b" " + quote in block:
            block = re.sub(rb"([\n%b]) *(%b(?:[^%b]|%b{2})*%b)" % (delimiter, *[quote] * 4), rb"\1\2", block)
        # In a file of one column, a quoted empty cell is a missing value and not a blank row.
        empty = b"|" + quote * 2 if len(self.types) > 1 else b""
        return re.sub(rb"\n(?:[ \t%b]%b)+(?=\n)" % (delimiter, empty), b"\n", block)

    def _without_trailing_separators(self, block: bytes) -> bytes:
        delimiter, quote = re.escape(self._dialect.delimiter), self._dialect.quote
        cell = rf"(?:{quote}[^{quote}]*{quote}|[^{quote}{delimiter}\n])*+"
        row = rf"(?m)^({cell}(?:{delimiter}{cell}){{{len(self.types) - 1}}}){delimiter}+$"
        return re.sub(row.encode(), rb"\1", block)

    def _convert(self, name: str, cells: Any, position: int) -> Column:
        kind = self.types[name]
        if kind == "string":
            return from_arrow(pc.utf8_trim_whitespace(cells))
        try:
            return self._parse(cells, kind)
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
            f"{self._path} has {cells[low].as_py()!r} in the column {name!r}, in row {position + low + 1:,} of its "
            f"data. Expected {expected}."
        )

    def _parse(self, cells: Any, kind: str) -> Array:
        decimal = self._dialect.decimal
        if kind != "float64" or decimal != ",":
            with suppress(pa.ArrowInvalid):
                values = np.asarray(from_arrow(cells.cast(kind)))
                # Event numbers look like floats if the first rows lack them.
                if kind != "float64" or not has_wide_integers(values):
                    return values
        cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
        cells = pc.if_else(pc.match_substring_regex(cells, _IS_MISSING), pa.nulls(len(cells), pa.string()), cells)
        if decimal == ",":
            # Beside decimal commas a point groups thousands, and must not pass as a decimal one.
            cells = pc.replace_substring(cells, ".", "_")
        if decimal != ".":
            cells = pc.replace_substring(cells, ",", ".")
        with suppress(pa.ArrowInvalid):
            if kind != "float64":
                return np.asarray(from_arrow(cells.cast(kind)))
        values = np.asarray(from_arrow(cells.cast("float64")))
        for exact in ("int64", "uint64") if has_wide_integers(values) else ():
            with suppress(pa.ArrowInvalid):
                return np.asarray(from_arrow(cells.cast(exact)))
        return values


open_table = DelimitedTable
