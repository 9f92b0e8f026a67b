"""CSV and TSV files, plain or gzipped. Arrow splits and converts them, a block of lines at a time."""

from __future__ import annotations

import csv
import gzip
import io
import re
from bisect import bisect_left
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice, product
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from heppr.columns import Array
from heppr.errors import BadFileError, InputError
from heppr.io.arrays import has_wide_integers
from heppr.io.arrow import from_arrow
from heppr.io.column_buffer import recut
from heppr.io.dialect import MISSING, reader_of, work_out
from heppr.io.files import InputFile
from heppr.io.source import open_source
from heppr.io.table import Chunk, InputTable, refuse_tree
from heppr.remember import cached_property

_SAMPLE_LINES = 2048
_BLOCK_BYTES = 2 << 20
_NUMBERS = (pa.null(), pa.int64(), pa.float64())
_SPELLINGS = {"null_values": [*MISSING, "nan", "NaN"]} | {
    f"{word}_values": [digit, *map("".join, product(*zip(word, word.upper(), strict=True)))]
    for word, digit in (("false", "0"), ("true", "1"))
}
# In an expression these are constants, which a column such as True must not replace.
_CONSTANTS = ("true", "false", "nan", "inf", "pi")


class DelimitedTable(InputTable):
    """Each block is converted to the narrowest types that hold all its cells, so that none is rounded or dropped."""

    def __init__(self, file: InputFile) -> None:
        refuse_tree(file)
        self._path = file.path
        with self._text() as text:
            self._dialect = dialect = work_out(_block_of(text).split("\n", _SAMPLE_LINES)[:-1], file.path)
        # In a file of one column, a quoted empty cell is a missing value and not a blank row.
        empty = f"|{dialect.quote * 2}" if len(self.types) > 1 else ""
        self._blank_row = re.compile(rf"\n(?![\d.-])(?:[ \t{dialect.delimiter}]{empty})*(?=\n)")

    @cached_property
    def entries(self) -> int:
        return sum(block.length for block in self._blocks([]))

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
        # A file cannot be divided between workers, so its next lines are converted while these are used.
        with closing(self._blocks(sorted(set(names.values())))) as blocks, ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(next, blocks, None)
            while (block := coming.result()) is not None:
                coming = ahead.submit(next, blocks, None)
                yield Chunk(block.start, block.length, {name: block.columns[own] for name, own in names.items()})

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        with open_source(self._path) as source:
            buffered = io.BufferedReader(source, _BLOCK_BYTES)
            is_gzipped = buffered.peek(2).startswith(b"\x1f\x8b")
            try:
                with io.TextIOWrapper(gzip.open(buffered) if is_gzipped else buffered, "utf-8-sig") as text:
                    yield text
            except UnicodeError as error:
                raise InputError(f"{self._path} is not UTF-8 text. Save it as CSV in UTF-8.") from error

    def _blocks(self, names: list[str]) -> Generator[Chunk]:
        """Arrow takes a block as it stands if it finds a row in each line. Any other is tidied first."""
        delimiter, quote, position = self._dialect.delimiter, self._dialect.quote, 0
        with self._text() as text:
            done = len(list(islice(text, self._dialect.skipped_lines)))
            while block := _block_of(text):
                plain = "\n".join(map(" ".join, map(str.split, block.split("\n")))) if delimiter == " " else block
                plain, blanks = self._blank_row.subn("", "\n" + plain)
                count = plain.count("\n") - 1
                lines, is_spaced = count + blanks, quote in block and (delimiter == " " or f" {quote}" in block)
                if is_spaced or (columns := self._converted(plain, count, names)) is None:
                    rows, lines = self._tidied(block, text, done)
                    count, columns = len(rows), self._of_rows(rows, names)
                    if columns is None:
                        raise self._no_number(rows, names, position)
                yield Chunk(position, count, {**columns})
                position, done = position + count, done + lines

    def _converted(self, block: str, count: int, names: list[str]) -> dict[str, Array] | None:
        """The columns, unless the block has another number of rows or a word among numbers."""
        # Arrow takes an open quote without a word, but then this last row of empty cells goes missing.
        data = f"{block}{self._dialect.quote * 2}{self._dialect.delimiter * (len(self.types) - 1)}".encode()
        fixed = {name: self.types[name] for name in names if self.types[name] in ("string", "bool")}
        for mark in self._dialect.decimals:
            with suppress(pa.ArrowInvalid):
                table = self._split(data, names or list(self.types)[:1], fixed, mark)
                if len(table) == count + 1 and all(name in fixed or table[name].type in _NUMBERS for name in names):
                    return {name: self._values(name, table[name], data) for name in names}
        return None

    def _split(self, data: bytes, names: list[str], types: dict[str, str], mark: str = ".") -> Any:
        return read_csv(
            pa.BufferReader(data),
            ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=list(self.types)),
            ParseOptions(delimiter=self._dialect.delimiter, quote_char=self._dialect.quote, newlines_in_values=True),
            ConvertOptions(
                check_utf8=False, column_types=types, include_columns=names, decimal_point=mark, **_SPELLINGS
            ),
        )

    def _values(self, name: str, cells: Any, data: bytes) -> Array:
        values = np.asarray(from_arrow(cells.chunk(0)[:-1]))
        if self.types[name] == "string":
            return np.strings.strip(values)
        if not has_wide_integers(values):
            return values.astype(float, copy=False) if self.types[name] == "float64" else values
        # Arrow takes event numbers from 2⁶³ on for floats.
        with suppress(pa.ArrowInvalid):
            if cells.type == pa.float64():
                return self._values(name, self._split(data, [name], {name: "uint64"})[name], data)
        return values

    def _tidied(self, block: str, rest: TextIO, done: int) -> tuple[list[list[str]], int]:
        """The rows of any block and the number of their lines, which go on into the `rest` if a quote is open."""
        lines, width, rows = io.StringIO(block).readlines(), len(self.types), []
        # The reader takes only text, so it fails if a quote is open at the end, as it does if a cell grows huge.
        reader = reader_of(chain(lines, rest, [None]), self._dialect.delimiter, self._dialect.quote)
        while (at := reader.line_num) < len(lines):
            try:
                row = list(map(str.strip, next(reader)))
            except csv.Error:
                raise self._no_row(done + at + 1, "A quote is never closed") from None
            if not self._blank_row.match("\n" + lines[at]):
                if len(row) < width or any(row[width:]):
                    raise self._no_row(done + at + 1, f"Expected {width} cells, but it has {len(row)}")
                rows.append(row[:width])
        if "−" in block:
            for row, (at, kind) in product(rows, enumerate(self.types.values())):
                if kind != "string":
                    row[at] = row[at].replace("−", "-")
        return rows, reader.line_num

    def _of_rows(self, rows: list[list[str]], names: list[str]) -> dict[str, Array] | None:
        block = io.StringIO()
        csv.writer(block, delimiter=self._dialect.delimiter, quotechar=self._dialect.quote).writerows(rows)
        return self._converted(block.getvalue(), len(rows), names)

    def _no_row(self, line: int, cause: str) -> BadFileError:
        return BadFileError(f"{self._path}, line {line}, is not a row of its table. {cause}.")

    def _no_number(self, rows: list[list[str]], names: list[str], position: int) -> InputError:
        at = bisect_left(range(len(rows)), True, key=lambda last: self._of_rows(rows[: last + 1], names) is None)
        name = next((name for name in names if self._of_rows(rows[: at + 1], [name]) is None), names[0])
        mark = "comma" if self._dialect.decimals == "," else "point"
        expected = "true or false" if self.types[name] == "bool" else f"a number with a decimal {mark} and no grouping"
        return InputError(
            f"{self._path} has {rows[at][list(self.types).index(name)]!r} in the column {name!r}, in row "
            f"{position + at + 1:,} of its data. Expected {expected}."
        )


def _block_of(text: TextIO) -> str:
    """Read whole lines, each ended by a line feed."""
    block = text.read(_BLOCK_BYTES) + text.readline()
    return block + "\n" if block and not block.endswith("\n") else block


open_table = DelimitedTable
