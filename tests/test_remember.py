"""Results are kept with their object, and with nothing else."""

import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Barrier

from heppr.remember import cached, cached_property


@dataclass(frozen=True)
class Numbers:
    values: list
    calls: list = field(default_factory=list)

    @cached
    def scaled(self, factor, *, offset=0):
        self.calls.append((factor, offset))
        return [factor * value + offset for value in self.values]


@cached
def scaled(numbers, factor):
    return factor * sum(numbers.values)


def test_each_object_function_and_argument_has_its_own_result():
    first, second = Numbers([1, 2]), Numbers([5])
    for _ in range(2):
        assert [first.scaled(2), first.scaled(3), first.scaled(2, offset=1)] == [[2, 4], [3, 6], [3, 5]]
        assert (second.scaled(2), scaled(first, 2)) == ([10], 6)
    assert first.calls == [(2, 0), (3, 0), (2, 1)]


def test_results_are_pickled_and_freed_with_their_object():
    numbers = Numbers([1, 2])
    numbers.scaled(2)
    copy, reference = pickle.loads(pickle.dumps(numbers)), weakref.ref(numbers)
    del numbers
    assert reference() is None
    assert (copy.scaled(2), copy.calls) == ([2, 4], [(2, 0)])


def test_threads_do_not_wait_for_each_other_and_get_one_result():
    both_inside = Barrier(2, timeout=30)

    class Slow:
        @cached_property
        def result(self):
            both_inside.wait()
            return object()

    slow = Slow()
    with ThreadPoolExecutor(2) as executor:
        first, second = executor.map(lambda _: slow.result, range(2))
    assert first is second is slow.result
