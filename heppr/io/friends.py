"""Which friend goes with which file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from heppr.errors import InputError
from heppr.io.alignment import shared_identity
from heppr.io.files import InputFile
from heppr.io.formats import has_trees
from heppr.io.identity import each_once, identity_of
from heppr.io.patterns import find_files
from heppr.io.reader import open_input
from heppr.io.urls import canonical, is_url

_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_FIRST_ENTRIES = 16


def with_friends(
    files: Sequence[InputFile], alias: str, patterns: Sequence[str], base: Path, tree: str | None
) -> list[InputFile]:
    """Give each file its friend among ``patterns``. Without patterns, that is another tree of the file itself.

    Files pair up by what sets their names apart, as ``ev_7.root`` does with ``nn_7_scores.root``. Friends that are
    listed one by one go by their order, unless their names say otherwise. What names leave open, the contents decide.
    """
    if not patterns:
        if flat := next((file for file in files if not has_trees(file)), None):
            raise InputError(f"The friend {alias!r} needs `files`, since {flat} holds no other tree.")
        friends = [InputFile(file.path, tree) for file in files]
    else:
        friends = find_files(patterns, base, tree)
        if len(friends) != len(files):
            raise InputError(
                f"The friend {alias!r} has {len(friends)} files ({_listed(friends)}), and its sample has {len(files)} "
                f"({_listed(files)}). Each file needs one friend."
            )
        if len(files) > 1:
            friends = _paired(files, friends, alias, is_listed=len(patterns) == len(friends))
    return [replace(own, friends=(*own.friends, (alias, other))) for own, other in zip(files, friends, strict=True)]


def with_tree(files: Sequence[InputFile], tree: str) -> list[InputFile]:
    """The same files in another tree, such as a variation's. Their friends move to that tree too."""
    return each_once(_moved(file, tree) for file in files)


def _moved(file: InputFile, tree: str) -> InputFile:
    if not has_trees(file):
        raise InputError(f"The tree {tree!r} cannot be read from {file}, which holds one table and no trees.")
    moved, friends = replace(file, tree=tree), []
    for alias, friend in file.friends:
        old_folder, old_name = posixpath.split((file.tree or "").strip("/"))
        new_folder, new_name = posixpath.split(tree.strip("/"))
        folder, name = posixpath.split((friend.tree or "").strip("/"))
        # With a folder for each variation, nominal/Scores follows nominal/Events.
        is_beside = name and folder == old_folder != new_folder and old_name == new_name
        other = replace(friend, tree=posixpath.join(new_folder, name) if is_beside else tree)
        if not has_trees(friend) or identity_of(other) == identity_of(moved):
            raise InputError(
                f"The friend {alias!r}, {friend}, has no counterpart for the tree {tree!r}, and its own values belong "
                f"to {file}. Keep the friend in a ROOT or HDF5 file of its own, with a tree of each name."
            )
        friends.append((alias, other))
    return replace(moved, friends=tuple(friends))


def _paired(files: Sequence[InputFile], friends: list[InputFile], alias: str, *, is_listed: bool) -> list[InputFile]:
    by_name = _by_name(files, friends)
    if is_listed and by_name in (None, friends):
        return friends
    if paired := (None if is_listed else by_name) or _by_content(files, friends):
        return paired
    problem = "are listed in another order than their names suggest" if is_listed else "do not match by name"
    raise InputError(
        f"The files of the friend {alias!r} ({_listed(friends)}) and of its sample ({_listed(files)}) {problem}, and "
        "neither event numbers nor numbers of entries pair them up. Name them alike, or list both in the same order."
    )


def _by_name(files: Sequence[InputFile], friends: list[InputFile]) -> list[InputFile] | None:
    own, other = _own_words(files), _own_words(friends)
    if paired := _matched(own, other, friends):
        return paired
    # Words that only one side uses, as in tt/ev_1 and tt/nn_1, say nothing. A number always counts.
    shared = {word for words in own for word in words} & {word for words in other for word in words}
    own, other = (
        [tuple(word for word in words if word in shared or word.isdecimal()) for words in side] for side in (own, other)
    )
    return _matched(own, other, friends) if all(own) else None


def _own_words(files: Sequence[InputFile]) -> list[tuple[str, ...]]:
    """The words and numbers of each name, without those that all the names start or end with."""
    names = [f"{canonical(file.path) if is_url(file.path) else file.path} {file.tree or ''}" for file in files]
    words = [[str(int(word)) if word.isdecimal() else word.lower() for word in _WORD.findall(name)] for name in names]
    start = _shared_length(words)
    end = _shared_length([name[start:][::-1] for name in words])
    return [tuple(name[start : len(name) - end]) for name in words]


def _shared_length(names: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _by_content(files: Sequence[InputFile], friends: list[InputFile]) -> list[InputFile] | None:
    with open_input(replace(files[0], friends=())) as own, open_input(friends[0]) as other:
        shared = shared_identity(own.has, other.may_identify, files[0].identity)
    own_starts = [_start_of(file, list(shared)) for file in files]
    return _matched(own_starts, [_start_of(friend, list(shared.values())) for friend in friends], friends)


def _start_of(file: InputFile, names: list[str]) -> Hashable:
    """The number of entries, and the identity of the first ones."""
    with open_input(replace(file, friends=())) as reader:
        names = [name for name in names if reader.has(name)]
        names = [name for name, kind in reader.kinds(names).items() if not kind.endswith("[]")]
        chunks = list(reader.between(names, 0, _FIRST_ENTRIES))
        columns = [np.concatenate([np.asarray(chunk.columns[name]) for chunk in chunks]) for name in names if chunks]
        return reader.entries, *(tuple(column.tolist()) for column in columns)


def _matched(own: Sequence[Hashable], other: Sequence[Hashable], friends: list[InputFile]) -> list[InputFile] | None:
    by_key = dict(zip(other, friends, strict=True))
    return [by_key[key] for key in own] if len(by_key) == len(friends) and set(own) == set(by_key) else None


def _listed(files: Sequence[InputFile]) -> str:
    return ", ".join(map(str, files[:2])) + (", ..." if len(files) > 2 else "")
