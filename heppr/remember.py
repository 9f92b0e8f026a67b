"""Keeping a method's results with its object, since JSON, tables and figures all ask for the same numbers."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Python 3.11's has one lock for all instances, on which threads would wait for each other."""

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


def remembered(method: F) -> F:
    """Like `functools.cache`, but the results are freed with the object, which need not be hashable."""

    @functools.wraps(method)
    def recall(self: Any, *arguments: Any, **keywords: Any) -> Any:
        known, key = vars(self).setdefault("_remembered", {}), (method.__name__, arguments, *keywords.items())
        if key not in known:
            known[key] = method(self, *arguments, **keywords)
        return known[key]

    return cast(F, recall)
