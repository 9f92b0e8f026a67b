"""The one way to keep a result with its object, since JSON, tables and figures all ask for the same numbers.

Both decorators keep the result in the object's own ``__dict__``. It is freed with the object, which may be frozen and
need not be hashable. Neither takes a lock: two threads may both work a result out, and both get the one stored first.
For a pure function of hashable values, which has no such object, use `functools.cache`.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

KeptResults = dict[str, Any]
"""What one object has worked out, ready to be sent to a copy of it in another process."""


def cached(function: F) -> F:
    """Keep the results of a method or function with its first argument, one for each set of other arguments."""

    @functools.wraps(function)
    def recall(owner: Any, /, *arguments: Any, **keywords: Any) -> Any:
        results = vars(owner).setdefault("_cached", {})
        # Pickle finds `recall` under the function's name, so the owner can still be pickled with its results.
        key = (recall, arguments, *keywords.items())
        if key not in results:
            results.setdefault(key, function(owner, *arguments, **keywords))
        return results[key]

    return cast(F, recall)


if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        """A property that is worked out once. Python 3.11's own makes the threads of all instances share one lock."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def results_kept_by(owner: object, *properties: str) -> KeptResults:
    """Return all that `cached` has kept with an object, and the values of some of its cached properties."""
    values = {name: getattr(owner, name) for name in properties}
    return values | {"_cached": dict(vars(owner).get("_cached", {}))}


def keep_results(owner: object, results: KeptResults) -> None:
    """Give an object the `results_kept_by` a copy of it, so that it need not work them out again."""
    cached_results = vars(owner).get("_cached", {}) | results.get("_cached", {})
    vars(owner).update(results, _cached=cached_results)
