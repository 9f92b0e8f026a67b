"""In Python 3.11 one parse of a literal can spoil another. A sound file must be read all the same."""

import ast
import gc
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from heppr import io
from heppr.io.literals import retry_if_disturbed


@contextmanager
def disturbed_parsing(times):
    """Parse something else in the middle of the next few parses, as another thread may during a collection."""
    left = [times]

    def disturb(phase, details):
        if phase == "start" and left[0] and sys._getframe(1).f_code is ast.parse.__code__:
            left[0] -= 1
            ast.parse("0")

    threshold = gc.get_threshold()
    gc.callbacks.append(disturb)
    gc.set_threshold(1)
    try:
        yield
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.remove(disturb)


@pytest.mark.parametrize("name", ["scores.npy", "scores.npz"])
def test_a_numpy_file_is_read_while_other_literals_are_parsed(tmp_path, name):
    scores = np.linspace(0, 1, 7)
    np.save(tmp_path / "scores.npy", scores)
    np.savez(tmp_path / "scores.npz", column0=scores)
    io.open_input(io.InputFile(str(tmp_path / name))).close()  # so that no import is disturbed
    with disturbed_parsing(20), io.open_input(io.InputFile(str(tmp_path / name))) as reader:
        (chunk,) = reader.chunks(["column0"])
    assert chunk.columns["column0"].tolist() == scores.tolist()


def test_another_fault_of_the_interpreter_is_raised():
    def fail():
        raise SystemError("something else")

    with pytest.raises(SystemError, match="something else"):
        retry_if_disturbed(fail)
