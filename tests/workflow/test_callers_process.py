"""`heppr.run` leaves the process that calls it as it was."""

import subprocess
import sys

SCRIPT = """
import gc, logging, multiprocessing, os, signal, warnings
import numpy as np
import heppr
import heppr.allocator
import heppr.workflow.drawing

logging.getLogger("heppr.compiled").disabled = True  # Whether it compiles depends on the tests before.
heppr.allocator._LARGEST_KEPT = -1  # Retuning the allocator would now raise an error.
print("the script runs")
heppr.workflow.drawing._FIGURES_FOR_A_HELPER = 1
os.register_at_fork(before=lambda: print("forked"))
rng = np.random.default_rng(1)
job = {
    "signal": {"data": {"x": rng.normal(1, 1, 500)}},
    "background": {"data": {"x": rng.normal(0, 1, 500)}},
    "models": {"net": {"function": lambda inputs: np.tanh(inputs[:, 0]), "inputs": ["x"]}},
    "discriminants": "net",
    "plots": {"figures": ["roc", "rejection", "distribution"], "formats": "png", "dpi": 40},
}


def state():
    collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
    silenced = [rule for rule in warnings.filters if rule[1] and rule[1].match("use of fork() may lead to deadlocks")]
    start_method = multiprocessing.get_start_method(allow_none=True)
    return collector, silenced, start_method, dict(os.environ), signal.getsignal(signal.SIGINT), np.geterr()


before = state()
heppr.run(job, output="out", workers=2)
assert state() == before, (state(), before)
assert not multiprocessing.active_children()
"""


def test_a_script_without_a_main_guard_runs_once_and_is_not_forked(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stderr, done.stdout, done.returncode) == ("", "the script runs\n", 0)
    assert len(list((tmp_path / "out" / "plots").iterdir())) == 3
