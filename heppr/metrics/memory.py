"""Keeping a method's results with its object, since JSON, tables and figures all ask for the same numbers."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def remembered(method: F) -> F:
    """Like `functools.cache`, but the results are freed with the object, which need not be hashable."""

    @wraps(method)
    def recall(self: Any, *arguments: Any, **keywords: Any) -> Any:
        known, key = vars(self).setdefault("_remembered", {}), (method.__name__, arguments, *keywords.items())
        if key not in known:
            known[key] = method(self, *arguments, **keywords)
        return known[key]

    return cast(F, recall)
