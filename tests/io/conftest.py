from pathlib import Path

import awkward as ak
import numpy as np
import pytest

from heppr.columns import Jagged
from heppr.io import InputFile, open_input


def as_awkward(column):
    if isinstance(column, Jagged):
        assert column.offsets.dtype == np.int64
        assert (column.offsets[0], column.offsets[-1]) == (0, len(column.content))
        return ak.unflatten(as_awkward(column.content), column.counts)
    assert isinstance(column, np.ndarray)
    assert column.ndim == 1
    assert column.dtype.isnative
    return ak.Array(column)


@pytest.fixture(scope="session")
def read():
    """Read whole columns as awkward arrays, checking that the parts and their chunks follow on without a gap."""

    def read(file, names=None, parts=1, size=65_536):
        with open_input(file if isinstance(file, InputFile) else InputFile(str(file))) as reader:
            names = list(reader.types()) if names is None else names
            chunks = [chunk for part in range(parts) for chunk in reader.chunks(names, part, parts, size)]
            position = 0
            for chunk in chunks:
                assert chunk.start == position
                assert 0 < chunk.length <= size
                assert all(len(chunk.columns[name]) == chunk.length for name in names)
                position += chunk.length
            assert position == reader.entries
        if not chunks:
            return {}
        return {name: ak.concatenate([as_awkward(chunk.columns[name]) for chunk in chunks]) for name in names}

    return read


@pytest.fixture(scope="session")
def same():
    """Assert equal values and dtypes, whichever way the lists are laid out."""

    def same(found, expected):
        assert ak.array_equal(
            found,
            ak.Array(expected),
            equal_nan=True,
            same_content_types=False,
            check_parameters=False,
            check_regular=False,
        )

    return same


@pytest.fixture(scope="session")
def written_by_root():
    """The folder of the files that ROOT wrote with the macro among them."""
    return Path(__file__).parents[1] / "data" / "written_by_root"
