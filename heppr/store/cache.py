"""Large things that are kept only while they are in use, and made again when they are needed later."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Cache:
    """Forgets what was used longest ago, beyond a budget of bytes. A copy of it is empty."""

    def __init__(self, budget: int) -> None:
        self._budget, self._used = budget, 0
        self._items: dict[tuple[Hashable, ...], tuple[Any, int]] = {}
        self._alive: WeakValueDictionary[tuple[Hashable, ...], Any] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._making: dict[tuple[Hashable, ...], threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._budget,)

    def get(self, key: tuple[Hashable, ...], make: Callable[[], T], size: int) -> T:
        """Return what is kept under a key, or else make it and keep it. A second thread waits for the first."""
        with self._lock:
            if key in self._items:
                self._items[key] = self._items.pop(key)
                return self._items[key][0]
            making = self._making.setdefault(key, threading.Lock())
        with making:
            return found[0] if (found := self._items.get(key)) else self._keep(key, make(), size)

    def get_unique(self, key: tuple[Hashable, ...], make: Callable[[], T], size: int) -> T:
        """Like `get`, for what is compared by identity: while one is in use anywhere, no second one is made."""
        return self.get(key, lambda: self._alive.get(key) or self._alive.setdefault(key, make()), size)

    def _keep(self, key: tuple[Hashable, ...], made: T, size: int) -> T:
        with self._lock:
            self._making.pop(key, None)
            if key not in self._items:
                self._items[key] = made, size
                self._used += size
            kept = self._items[key][0]
            while self._used > self._budget and len(self._items) > 8:
                self._used -= self._items.pop(next(iter(self._items)))[1]
        return kept

    def clear(self) -> None:
        """Forget everything."""
        with self._lock:
            self._items, self._used = {}, 0

    def forget(self, part: Hashable) -> None:
        """Forget every item whose key holds `part`."""
        with self._lock:
            for key in [key for key in self._items if part in key]:
                self._used -= self._items.pop(key)[1]
