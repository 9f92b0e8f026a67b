"""Work that is shared with helper processes is done once, whatever becomes of them."""

import multiprocessing
import os
import threading
import time

import pytest

from heppr.processes import share_work


def after(path):
    """Return a function that squares a number, once a helper has made the file."""

    def square(number):
        for _ in range(6000):
            if path.exists():
                return number**2, os.getpid()
            time.sleep(0.01)
        raise TimeoutError

    return square


def test_a_lambda_runs_in_a_helper_and_every_item_is_done_once(tmp_path):
    mark, threads = tmp_path / "mark", set(threading.enumerate())
    in_helper = lambda number: mark.touch() or (number**2, os.getpid())  # noqa: E731
    found = list(share_work(after(mark), range(20), helpers=1, make_function=lambda: in_helper))
    assert sorted((number, square) for number, (square, _) in found) == [(number, number**2) for number in range(20)]
    assert len({process for _, (_, process) in found}) == 2
    assert multiprocessing.active_children() == []
    for thread in set(threading.enumerate()) - threads:
        # loky tells the thread that feeds its queue to end, and does not wait for it.
        thread.join(timeout=30)
        assert not thread.is_alive(), thread.name


@pytest.mark.parametrize("fail", [lambda: os._exit(1), lambda: 1 / 0], ids=["killed", "raising"])
def test_the_caller_does_the_item_of_a_helper_that_fails(tmp_path, caplog, fail):
    mark = tmp_path / "mark"
    found = share_work(after(mark), range(5), helpers=1, make_function=lambda: lambda _: mark.touch() or fail())
    assert dict(found) == {number: (number**2, os.getpid()) for number in range(5)}
    assert len(caplog.messages) == 1
    assert "without a helper process" in caplog.text


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_error_ends_the_helpers_and_is_the_callers(caplog, error):
    def fail(_):
        raise error

    with pytest.raises(error):
        list(share_work(fail, range(5), helpers=2, make_function=lambda: time.sleep(600)))
    assert (multiprocessing.active_children(), caplog.messages) == ([], [])
