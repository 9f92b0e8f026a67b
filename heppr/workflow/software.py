"""Digests of the code that is running. Its version is not enough, since a checkout changes and keeps its version."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from heppr.digest import digest

_SOURCE_SUFFIXES = (".py", ".css", ".html", ".js", ".tex")
_LIBRARIES = ("matplotlib", "mplhep", "mplhep_data", "fontTools", "PIL", "numpy", "scipy")


def digest_of_sources(package: Path) -> str:
    """Return a digest of the names and contents of a package's source files, wherever and whenever it was installed."""
    paths = sorted(path for path in package.rglob("*") if path.suffix in _SOURCE_SUFFIXES and path.is_file())
    return digest(*(digest(path.relative_to(package).as_posix(), path.read_bytes()) for path in paths))


# Taken on import: a notebook goes on running the old code after the files have changed.
CODE = digest_of_sources(Path(__file__).parents[1])
"""Changes with any of heppr's own code. Stored sums are reused only by the code that filled them."""


@cache
def libraries_digest() -> str:
    """Return text that changes when a library that computes results or draws them is installed anew."""
    # The date of a library's first file is far quicker to find than its version.
    statuses = [Path(spec.origin).stat() for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    return digest([(status.st_size, status.st_mtime_ns) for status in statuses])
