"""Where a request's entries come from: as the configuration writes it, and as files."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from heppr import io
from heppr.config import Config, Friend, Sample
from heppr.config.fields import ConfigModel
from heppr.digest import digest
from heppr.errors import InputError
from heppr.expressions import names, parse
from heppr.remember import cached_property

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    """File patterns and their tree.

    Attributes
    ----------
    other_tree
        Replaces even a tree that a pattern names, before the friends are joined.
    varied_tree
        Replaces it afterwards, and so that of the friends too.
    is_limited
        Whether a limit on entries applies.
    """

    patterns: tuple[str, ...]
    tree: str | None = None
    other_tree: str | None = None
    friends: tuple[tuple[str, tuple[str, ...], str | None], ...] = ()
    histogram: str | None = None
    varied_tree: str | None = None
    is_limited: bool = True
    identity: tuple[str, ...] = ()
    data: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, sample: Sample, config: Config) -> Source:
        """Return where a sample's own entries are."""
        friends = _friends(sample.friends)
        identity = tuple(sorted(names(parse(config.event_id)))) if config.event_id and friends else ()
        # Part of the observed entries could not be compared with anything. And scaling part of them up to the whole,
        # for a background that is taken from the data, would tell how many are hidden.
        shared: dict[str, Any] = {
            "is_limited": not (sample.is_data or config.is_observed(sample)),
            "identity": identity,
        }
        if sample.data is None:
            return cls(sample.files, sample.tree, None, friends, sample.histogram, **shared)
        return cls(
            (_name_of_arrays(sample.data, config),), None, None, friends, sample.histogram, data=sample.data, **shared
        )

    def for_training(self, sample: Sample) -> Source:
        """Return where its training set is."""
        train = sample.train
        if train is None:
            return self
        if train.files:
            return Source(train.files, train.tree or self.tree, friends=_friends(train.friends), identity=self.identity)
        return replace(self, other_tree=train.tree, friends=_friends(train.friends))

    @cached_property
    def signature(self) -> str:
        """Text that differs between any two sources, but for a token that may have been renewed."""
        patterns = [io.without_secrets(pattern) for pattern in self.patterns]
        friends = [(alias, list(map(io.without_secrets, files)), tree) for alias, files, tree in self.friends]
        return digest(patterns, self.tree, self.other_tree, friends, self.histogram, self.varied_tree)

    def own_files(self, base: Path) -> list[io.InputFile]:
        """Expand the patterns."""
        if self.data is None:
            return io.find_files(self.patterns, base, self.tree)
        if elsewhere := self.other_tree or self.varied_tree:
            raise InputError(f"{elsewhere!r} cannot be read from {self.patterns[0]}, which is in memory.")
        return [io.InputFile(self.patterns[0], data=self.data)]

    def joined(self, files: list[io.InputFile], base: Path) -> list[io.InputFile]:
        """Move its own files to the tree that is meant, and pair each with its friends."""
        if self.other_tree:
            files = io.with_tree(files, self.other_tree)
        if self.identity:
            files = [replace(file, identity=self.identity) for file in files]
        for alias, patterns, tree in self.friends:
            files = io.with_friends(files, alias, patterns, base, tree)
        return io.with_tree(files, self.varied_tree) if self.varied_tree else files


def _name_of_arrays(data: Any, config: Config) -> str:
    """Name arrays in memory after the first sample or alternative that has them."""
    for sample in config.all_samples + config.observed:
        if sample.data is data:
            return f"the data of {sample.name!r}"
    return next(
        f"the data of {sample.name!r} under '{name} {direction}'"
        for sample in config.all_samples
        for name, alternatives in sample.alternatives.items()
        for direction, alternative in alternatives.directions.items()
        if alternative.data is data
    )


def _friends(friends: Mapping[str, Friend]) -> tuple[tuple[str, tuple[str, ...], str | None], ...]:
    return tuple((alias, friend.files, friend.tree) for alias, friend in friends.items())


def describe(file: io.InputFile) -> str:
    """Name a file with its tree and friends, and without secrets."""
    return " + ".join([str(file), *(describe(friend) for _, friend in file.friends)])


def without_secrets(value: T) -> T:
    """Return a configuration, or a part of one, without the logins and queries of its URLs."""
    found: Any = value
    if isinstance(value, str) and "://" in value:
        found = io.without_secrets(value)
    elif isinstance(value, tuple):
        found = tuple(map(without_secrets, value))
    elif isinstance(value, dict):
        found = {key: without_secrets(item) for key, item in value.items()}
    elif isinstance(value, ConfigModel):
        found = copy(value)
        vars(found).update({name: without_secrets(item) for name, item in value if name not in ("data", "function")})
    return found
