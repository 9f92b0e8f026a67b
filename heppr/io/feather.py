"""Feather, which is Arrow's own file format. The members of a record are named ``record.member``."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import Any

import pyarrow as pa

from heppr.io.arrow import BatchedTable, arrow_leaves, from_arrow
from heppr.io.files import InputFile, is_url
from heppr.io.source import open_source
from heppr.io.table import Chunk, refuse_tree

_OTHER_STARTS = {b"FEA1": "has version 1 of Feather", b"\xff\xff\xff\xff": "is an Arrow stream"}


class FeatherTable(BatchedTable):
    """Read a stored batch at a time, and of that only the columns that are wanted."""

    def __init__(self, file: InputFile) -> None:
        refuse_tree(file)
        with ExitStack() as resources:
            source = resources.enter_context(open_source(file.path))
            if other := _OTHER_STARTS.get(source.read(4)):
                raise NotImplementedError(f"it {other}. Write it again with pyarrow.feather.write_feather")
            self._source = source if is_url(file.path) else resources.enter_context(pa.OSFile(file.path))
            self._columns = {
                ".".join(path): (index, path, kind)
                for index, field in enumerate(pa.ipc.open_file(self._source).schema)
                for path, kind in arrow_leaves(field.type, (field.name,))
                if kind
            }
            # Only a batch itself tells its length.
            first = self._reader([0])
            self._edges = [0, *accumulate(len(first.get_batch(index)) for index in range(first.num_record_batches))]
            self.resources.push(resources.pop_all())

    def _reader(self, fields: list[int]) -> Any:
        return pa.ipc.open_file(self._source, options=pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False))

    def _batches(self, names: Sequence[str], batches: range, size: int) -> Iterator[Chunk]:
        wanted = {name: self._columns[name] for name in names}
        fields = sorted({index for index, _, _ in wanted.values()})
        reader = self._reader(fields or [0])
        for number in batches:
            batch = reader.get_batch(number)
            # Nothing else checks the offsets in a file before they are followed.
            batch.validate(full=True)
            columns = {
                name: from_arrow(batch.column(fields.index(at)), path[1:]) for name, (at, path, _) in wanted.items()
            }
            yield Chunk(self._edges[number], len(batch), columns)


open_table = FeatherTable
