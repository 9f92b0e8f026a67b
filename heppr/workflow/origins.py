"""Where a request's entries come from: as the configuration writes it, and as files."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from heppr import io
from heppr.config import Config, Friend, Sample
from heppr.errors import InputError


@dataclass(frozen=True)
class Origin:
    """File patterns and their tree. `other_tree` replaces even one that a pattern names."""

    patterns: tuple[str, ...]
    tree: str | None = None
    other_tree: str | None = None
    friends: tuple[tuple[str, tuple[str, ...], str | None], ...] = ()
    histogram: str | None = None
    data: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, sample: Sample, config: Config) -> Origin:
        """Return where a sample's own entries are."""
        if sample.data is None:
            return cls(sample.files, sample.tree, None, _friends(sample.friends), sample.histogram)
        owner = next(other for other in config.all_samples if other.data is sample.data)
        return cls((f"the data of {owner.name!r}",), friends=_friends(sample.friends), data=sample.data)

    def for_training(self, sample: Sample) -> Origin:
        """Return where its training set is."""
        train = sample.train
        if train is None:
            return self
        if train.files:
            return Origin(train.files, train.tree or self.tree, friends=_friends(train.friends))
        return replace(self, other_tree=train.tree, friends=_friends(train.friends))

    @property
    def signature(self) -> str:
        """Text that differs between any two origins."""
        return repr((self.patterns, self.tree, self.other_tree, self.friends, self.histogram))

    def files(self, base: Path) -> list[io.InputFile]:
        """Expand the patterns, and pair each file with its friends."""
        if self.data is None:
            files = io.find_files(self.patterns, base, self.tree)
        elif self.other_tree or self.histogram:
            raise InputError(
                f"{self.other_tree or self.histogram!r} cannot be read from {self.patterns[0]}, which is in memory."
            )
        else:
            files = [io.InputFile(self.patterns[0], data=self.data)]
        if self.other_tree:
            files = list(dict.fromkeys(replace(file, tree=self.other_tree) for file in files))
        for alias, patterns, tree in self.friends:
            friends = io.find_files(patterns, base, tree) if patterns else [io.InputFile(f.path, tree) for f in files]
            if len(friends) != len(files):
                raise InputError(
                    f"The friend {alias!r} has {len(friends)} files, and {', '.join(self.patterns[:3])} has "
                    f"{len(files)}. They pair up in order, so there must be as many of each."
                )
            files = [
                replace(own, friends=(*own.friends, (alias, other))) for own, other in zip(files, friends, strict=True)
            ]
        return files


def _friends(friends: dict[str, Friend]) -> tuple[tuple[str, tuple[str, ...], str | None], ...]:
    return tuple((alias, friend.files, friend.tree) for alias, friend in friends.items())


def describe(file: io.InputFile) -> str:
    """Name a file with its tree and friends."""
    name = f"{file.path}:{file.tree}" if file.tree else file.path
    return " + ".join([name, *(describe(friend) for _, friend in file.friends)])
