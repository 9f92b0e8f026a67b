"""Digests of the code that is running. Its version is not enough, since a checkout changes and keeps its version."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from heppr.digest import digest

_SOURCE_SUFFIXES = (".py", ".css", ".html", ".js", ".tex")
_LIBRARIES = ("matplotlib", "mplhep", "mplhep_data", "fontTools", "PIL", "numpy", "scipy")
_READERS = ("uproot", "awkward", "numpy")


def digest_of_sources(package: Path) -> str:
    """Return a digest of the names and contents of a package's source files, wherever and whenever it was installed."""
    paths = sorted(path for path in package.rglob("*") if path.suffix in _SOURCE_SUFFIXES and path.is_file())
    return digest(*(digest(path.relative_to(package).as_posix(), path.read_bytes()) for path in paths))


def installed_versions(library: str) -> list[str]:
    """Return the names of a library's metadata folders, which hold its version. importlib.metadata takes 40 ms."""
    spec = find_spec(library)
    if spec is None or spec.origin is None:
        return []
    return sorted(path.name for path in Path(spec.origin).parents[1].glob(f"{library}-*-info"))


# Taken on import: a notebook goes on running the old code after the files have changed.
CODE = digest(digest_of_sources(Path(__file__).parents[1]), *map(installed_versions, _READERS))
"""Changes with heppr's own code, and with the libraries that read. Only the same code reuses stored sums."""


@cache
def libraries_digest() -> str:
    """Return text that changes when a library that computes results or draws them is installed anew."""
    # The date of a library's first file is far quicker to find than its version.
    statuses = [Path(spec.origin).stat() for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    return digest([(status.st_size, status.st_mtime_ns) for status in statuses])
