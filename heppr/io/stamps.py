"""Text that changes whenever an input does."""

from __future__ import annotations

from collections.abc import Callable

from heppr.errors import InputError
from heppr.io.files import InputFile, status_of
from heppr.io.formats import dependencies
from heppr.io.urls import is_url


def stamp(file: InputFile) -> str | None:
    """The state of a file, of those that it draws on and of its friends; None unless all are on a disk."""
    return _joined(file, _local_stamp)


def remote_stamp(file: InputFile) -> str | None:
    """As ``stamp``, but a URL's server is asked for its size and its ETag or time. None if it does not tell."""
    return _joined(file, lambda each: _server_stamp(each) if is_url(each.path) else _local_stamp(each))


def _joined(file: InputFile, own_stamp: Callable[[InputFile], str | None]) -> str | None:
    if file.data is not None:
        return None
    try:
        stamps = [own_stamp(file), *(_joined(friend, own_stamp) for _, friend in file.friends)]
    except InputError:
        return None
    return None if None in stamps else "+".join(map(str, stamps))


def _local_stamp(file: InputFile) -> str | None:
    if (own := status_of(file.path)) is None:
        return None
    statuses = [own, *map(status_of, dependencies(file))]
    # Files that were unpacked together can agree in size and in both times. The inode tells them apart. The device's
    # number is left out, since it differs between machines that mount one disk.
    stamps = [f"{one.st_size}:{one.st_mtime_ns}:{one.st_ctime_ns}#{one.st_ino}" for one in statuses if one]
    return "+".join(stamps) if len(stamps) == len(statuses) else None


def _server_stamp(file: InputFile) -> str | None:
    from heppr.io.remote import version_of

    try:
        version = version_of(file.path)
    except ImportError:
        return None
    return f"{version.size}:{version.mark}" if version.mark else None
