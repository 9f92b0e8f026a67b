"""Replacing the contents of an output folder all at once, and only those that heppr wrote."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from heppr.errors import OutputError

_LIST = ".heppr-files.json"
_STAGING = ".heppr-staging-"
_READY = ".heppr-ready"
_ABANDONED_AFTER = 3600


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty folder to write into. Once all is written, its files replace those of the previous run."""
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    staging = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        finish(folder)
        for left in folder.glob(f"{_STAGING}*"):
            if time.time() - left.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(left, ignore_errors=True)
        staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=folder))
        yield staging
        written = {
            path.relative_to(staging).as_posix(): _checksum(path)
            for path in sorted(staging.rglob("*"))
            if path.is_file()
        }
        require_own(folder, list(written))
        (staging / _LIST).write_text(json.dumps(written, indent=1))
        # From here on only renames remain, and whoever next opens the folder completes any that a kill cut short.
        staging.rename(folder / _READY)
        finish(folder)
    except OSError as error:
        raise OutputError(f"Cannot write the output to {folder}: {error.strerror or error}.") from error
    finally:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)
        for each in created:
            with suppress(OSError):
                each.rmdir()


def require_own(folder: Path, names: list[str]) -> None:
    """Refuse to write under names that someone else's files have."""
    own = _listed(folder) | _listed(folder / _READY)
    paths = [folder / name for name in names]
    foreign = [
        path
        for name, path in zip(names, paths, strict=True)
        if path.is_dir() or (os.path.lexists(path) and name not in own)
    ]
    foreign += {parent for path in paths for parent in path.parents if parent.is_file()}
    if foreign:
        listed = ", ".join(map(str, foreign[:5])) + (f" and {len(foreign) - 5} more" if len(foreign) > 5 else "")
        raise OutputError(
            f"In the way, and not written by heppr: {listed}. Move that, or choose another folder with -o."
        )


def finish(folder: Path) -> None:
    """Move a completely written output into place, if one is waiting."""
    ready = folder / _READY
    if (ready / _LIST).is_file():
        written = _listed(ready)
        for name, checksum in _listed(folder).items():
            path = folder / name
            # A file that the user has since edited is theirs.
            if name not in written and path.is_file() and _checksum(path) == checksum:
                path.unlink()
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (folder / parent).rmdir()
        for name in [*written, _LIST]:
            if (ready / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (ready / name).replace(folder / name)
    shutil.rmtree(ready, ignore_errors=True)


def _listed(folder: Path) -> dict[str, int]:
    try:
        listed = dict(json.loads((folder / _LIST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    return {
        name: value for name, value in listed.items() if not Path(name).is_absolute() and ".." not in Path(name).parts
    }


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
