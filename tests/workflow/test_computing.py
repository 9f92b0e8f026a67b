"""Results are the same whether this process or a helper works them out, and small jobs start no helper."""

import multiprocessing
import time
from contextlib import closing

import jobs
import numpy as np
import pytest

import heppr
from heppr.processes import Helpers
from heppr.workflow import computing


@pytest.fixture
def helped(monkeypatch, tmp_path, caplog):
    """Make every job use a helper, which does all items but the first. Gives the number of those in each round."""
    counts, share, children = [], Helpers.share, set(multiprocessing.active_children())

    def share_patiently(self, function, items, *, helpers, make_function):
        if helpers < 1:
            return share(self, function, items, helpers=0, make_function=make_function)
        counts.append(len(items) - 1)
        last_done, last = tmp_path / f"done {len(counts)}", len(items) - 1

        def after_the_helper(item):
            deadline = time.monotonic() + 120
            while not last_done.exists() and "helper process" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.01)
            assert last_done.exists()
            return function(item)

        def make_counting():
            in_helper, done = make_function(), []

            def counting(item):
                done.append(item)
                if len(done) == last:
                    last_done.touch()
                return in_helper(item)

            return counting

        return share(self, after_the_helper, items, helpers=helpers, make_function=make_counting)

    monkeypatch.setattr(Helpers, "share", share_patiently)
    monkeypatch.setattr(computing, "_helpers_worth", lambda seconds, helpers, is_early=False: helpers.most)
    yield counts
    assert "helper process" not in caplog.text
    assert set(multiprocessing.active_children()) <= children


def test_a_folder_is_the_same_with_a_helper(search, tmp_path, helped):
    search |= {
        "regions": [{"name": "soft", "cut": "pt < 60"}, {"name": "hard", "cut": "pt >= 60"}],
        "reference": "a",
        "event_id": "event",
        "split": {"test": "event % 2 == 0", "train": "event % 2 == 1"},
        "versus": {"name": "pt", "edges": [30, 50, 80, 500]},
        "variations": [{"name": "slope", "up": {"w": "w * (1 + pt / 500)"}}, {"name": "shift", "up": {"b": "b + 0.1"}}],
        "optimize": {"categories": 2},
        "exports": ["pyhf"],
    }
    expected = jobs.run(search, tmp_path, workers=1).to_dict()
    assert helped == []
    # From the same stored sums, not even the rounding differs.
    loaded = heppr.load(tmp_path / "out")
    with closing(computing.helpers_for_results(2)) as helpers:
        assert not computing.needs_of(loaded.job, helpers, is_written=True)
        computing.work_out_fits(loaded.job, helpers)
    assert helped == [3, 1]
    assert loaded.to_dict() == expected
    shared = jobs.run(search, tmp_path, workers=2, refill=True)
    assert len(helped) >= 4
    jobs.assert_same_numbers(shared.to_dict(), expected, values=1e-9, bounds=1e-6)
    assert shared["findings"] == expected["findings"]


class Unpicklable(dict):
    def __reduce__(self):
        raise TypeError("This must stay in its process.")


def test_arrays_and_functions_stay_in_this_process_without_a_folder(entries, helped):
    private = Unpicklable(slope=2.0)
    config = {
        "classes": [
            {"name": name, "data": Unpicklable(columns), "score": f"net[{at}]"}
            for at, (name, columns) in enumerate(entries.items())
        ],
        "models": {
            "net": {
                "function": lambda x: np.exp(-((private["slope"] * x - [1, -1, 0]) ** 2)),
                "inputs": ["a"],
                "outputs": ["x", "y", "z"],
            }
        },
        "weight": "w",
    }
    alone = jobs.run(config, None, output=False, workers=1)
    shared = jobs.run(config, None, output=False, workers=2)
    assert helped
    jobs.assert_same_numbers(shared.to_dict(), alone.to_dict(), values=1e-9, bounds=1e-6)


def test_a_small_job_starts_no_helper(search, tmp_path, monkeypatch):
    monkeypatch.setattr("loky.ProcessPoolExecutor", None)
    assert jobs.run(search | {"optimize": {"categories": 2}}, tmp_path, workers=64).analysis.fit


@pytest.mark.parametrize(
    ("seconds", "workers", "room", "expected"),
    [(0.9, 64, 99, 0), (1.5, 2, 99, 0), (1.5, 16, 99, 6), (8, 2, 99, 1), (8, 64, 99, 32), (8, 64, 3, 3), (8, 1, 9, 0)],
)
def test_helpers_are_limited_by_the_work_the_workers_and_the_memory(monkeypatch, seconds, workers, room, expected):
    monkeypatch.setattr(computing, "room_for_helpers", lambda _: room)
    assert computing._helpers_worth(seconds, computing.helpers_for_results(workers)) == expected


def test_a_helper_is_worth_less_work_if_it_starts_before_the_pass(monkeypatch):
    monkeypatch.setattr(computing, "room_for_helpers", lambda _: 9)
    helpers = computing.helpers_for_results(2)
    assert [computing._helpers_worth(seconds, helpers, is_early=True) for seconds in (0.3, 0.9)] == [0, 1]
