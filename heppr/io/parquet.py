"""Parquet files, flat or nested. The members of a record are named ``record.member``."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from heppr.io.arrow import BatchedTable, arrow_leaves, from_arrow
from heppr.io.files import InputFile, is_url
from heppr.io.source import open_source
from heppr.io.table import Chunk, refuse_tree

_BUFFER_BYTES = 1 << 18


class ParquetTable(BatchedTable):
    """Read through a small buffer for each column, so that a large row group is never in memory whole."""

    def __init__(self, file: InputFile) -> None:
        refuse_tree(file)
        with ExitStack() as resources:
            source = resources.enter_context(open_source(file.path))
            self._file = pq.ParquetFile(
                source if is_url(file.path) else resources.enter_context(pa.OSFile(file.path)),
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            self._groups = [self._file.metadata.row_group(index) for index in range(self._file.num_row_groups)]
            self._edges = [0, *accumulate(group.num_rows for group in self._groups)]
            # The leaves of the Arrow schema are the stored columns, in the same order.
            leaves = [leaf for field in self._file.schema_arrow for leaf in arrow_leaves(field.type, (field.name,))]
            self._columns = {".".join(path): (index, path, kind) for index, (path, kind) in enumerate(leaves) if kind}
            self.resources.push(resources.pop_all())

    def entry_bytes(self, name: str) -> float:
        values = sum(group.column(self._columns[name][0]).num_values for group in self._groups)
        return 8 * values / max(self.entries, 1)

    def _batches(self, names: Sequence[str], groups: range, size: int) -> Iterator[Chunk]:
        position = self._edges[groups.start]
        if not names:
            yield Chunk(position, self._edges[groups.stop] - position, {})
            return
        paths = {name: self._columns[name][1] for name in names}
        stored = [self._file.schema.column(self._columns[name][0]).path for name in names]
        batch: Any
        for batch in self._file.iter_batches(size, list(groups), stored, use_threads=False):
            columns = {name: from_arrow(batch.column(path[0]), path[1:]) for name, path in paths.items()}
            yield Chunk(position, len(batch), columns)
            position += len(batch)


open_table = ParquetTable
