"""Where an HDF5 dataset's values are stored. The library gives a fill value, without a word, for any that are not."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py


def locate(name: str, parent: Any, variable: str) -> Path:
    """The file that HDF5 opens for a name written in ``parent``, or else the place where it is missed."""
    own, given = Path(parent.filename).absolute(), Path(name)
    prefixes = [prefix.replace("${ORIGIN}", str(own.parent)) for prefix in os.getenv(variable, "").split(os.pathsep)]
    folders = [*map(Path, filter(None, prefixes)), own.parent, Path.cwd(), own.resolve().parent]
    candidates = (
        [given, *(folder / given.name for folder in folders)]
        if given.is_absolute()
        else [folder / given for folder in folders]
    )
    return next((path.absolute() for path in candidates if path.exists()), own.parent / given)


def other_files(node: Any, seen: set[tuple[Path, str]]) -> Iterator[Path]:
    """The files that a group's links or a dataset's values lie in, whether they exist or not."""
    if isinstance(node, h5py.Group):
        links: list[tuple[str, Any]] = []
        node.visititems_links(lambda name, link: links.append((name, link)))
        for name, link in links:
            if isinstance(link, h5py.ExternalLink):
                yield from _follow(locate(link.filename, node.file, "HDF5_EXT_PREFIX"), link.path, seen)
            elif isinstance(child := node.get(name), h5py.Dataset):
                yield from other_files(child, seen)
    elif isinstance(node, h5py.Dataset):
        for name, _, _ in node.external or ():
            yield Path(name).absolute()
        for source in node.virtual_sources() if node.is_virtual else ():
            if source.file_name != ".":
                yield from _follow(locate(source.file_name, node.file, "HDF5_VDS_PREFIX"), source.dset_name, seen)


def _follow(path: Path, name: str, seen: set[tuple[Path, str]]) -> Iterator[Path]:
    if (path, name) not in seen:
        seen.add((path, name))
        yield path
        if h5py.is_hdf5(path):
            with h5py.File(path, "r") as top:
                yield from other_files(top.get(name), seen)
