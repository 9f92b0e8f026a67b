"""Kernels in a process of their own, as on a first run, a later one, and an installation that cannot be written."""

import os
import pickle
import subprocess
import sys

from heppr.io.models.forest_kernel import add_trees

MODULE = """
from heppr.compiled import kernel

@kernel
def square(x):
    return x * x

@kernel
def hypotenuse(a, b):
    return (square(a) + square(b)) ** 0.5
"""
PROGRAM = """
import sys, heppr
heppr.__path__.append(sys.argv[1])
from heppr.triangles import hypotenuse
assert "numba" not in sys.modules
assert hypotenuse(3.0, 4.0) == 5
"""


def messages(folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, "-c", PROGRAM, folder], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_only_the_first_run_compiles_and_damaged_code_is_replaced(tmp_path):
    (tmp_path / "triangles.py").write_text(MODULE)
    assert messages(tmp_path).count("Compiling") == 1
    assert messages(tmp_path) == ""
    (index,) = tmp_path.glob("__pycache__/*.nbi")
    index.write_bytes(b"")
    assert messages(tmp_path).count("Compiling") == 1
    assert index.stat().st_size > 0


def test_a_process_from_before_an_upgrade_does_not_store_its_code_as_the_new(tmp_path):
    source = tmp_path / "triangles.py"
    source.write_text(MODULE.replace("x * x", "x"))
    upgrade = f"open({str(source)!r}, 'w').write({MODULE!r}); hypotenuse(3.0, 4.0)"
    program = PROGRAM.replace("assert hypotenuse(3.0, 4.0) == 5", upgrade)
    subprocess.run([sys.executable, "-B", "-c", program, tmp_path], check=True, capture_output=True)
    assert "Compiling" in messages(tmp_path)


def test_without_a_folder_to_write_in(tmp_path):
    (tmp_path / "triangles.py").write_text(MODULE)
    # A file in the folder's place stops every user, even one who may write anywhere.
    (blocked := tmp_path / "__pycache__").touch()
    assert "NUMBA_CACHE_DIR" in messages(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(add_trees)) is add_trees
