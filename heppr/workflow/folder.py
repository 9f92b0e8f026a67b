"""Replacing the contents of an output folder all at once, and only those that heppr wrote."""

from __future__ import annotations

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import deflate

from heppr.errors import OutputError

_LIST = ".heppr-files.json"
_STAGING = ".heppr-staging-"
_READY = ".heppr-ready"
_RUN_LOCK, _MOVE_LOCK = ".heppr-run.lock", ".heppr-move.lock"
_NEVER_EDITED = ("histograms.npz",)

logger = logging.getLogger(__name__)


def _lock(path: Path) -> Any:
    from filelock import FileLock

    return FileLock(path)


def _unwritable(folder: Path, error: OSError) -> OutputError:
    return OutputError(f"Cannot write the output to {folder}: {error.strerror or error}.")


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Hold a folder for one run, waiting for any other. One that was made for it and stays empty is removed again."""
    created, lock = [path for path in (folder, *folder.parents) if not path.exists()], _lock(folder / _RUN_LOCK)
    try:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except TimeoutError:
                logger.warning("Another run is writing to %s. Waiting for it to finish.", folder)
                lock.acquire()
            finish(folder)
            for left in folder.glob(f"{_STAGING}*"):
                shutil.rmtree(left, ignore_errors=True)
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(b"heppr")
        except OSError as error:
            raise _unwritable(folder, error) from error
        yield
    finally:
        with suppress(OSError):
            if created and lock.is_locked and [path.name for path in folder.iterdir()] == [_RUN_LOCK]:
                (folder / _RUN_LOCK).unlink()
        lock.release()
        for made in created:
            with suppress(OSError):
                made.rmdir()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Give a hidden folder for unfinished files. It is removed at the end, or after a kill by the next `owning`."""
    staged = None
    try:
        staged = Path(tempfile.mkdtemp(prefix=_STAGING, dir=folder))
        yield staged
    except OSError as error:
        raise _unwritable(folder, error) from error
    finally:
        if staged:
            shutil.rmtree(staged, ignore_errors=True)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty folder to write into. Once all is written, its files replace those of the previous run."""
    with staging(folder) as staged:
        yield staged
        names = [path.relative_to(staged).as_posix() for path in sorted(staged.rglob("*")) if path.is_file()]
        require_own(folder, names)
        written = {name: _checksum(staged / name) for name in names}
        (staged / _LIST).write_text(json.dumps(written, indent=1))
        # From here on only renames remain, and whoever next opens the folder completes any that a kill cut short.
        with _lock(folder / _MOVE_LOCK):
            staged.rename(folder / _READY)
            _move_in(folder)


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


def intact(folder: Path) -> list[str]:
    """Return the files that heppr last wrote, or none if one was edited. A missing one is an `OSError`."""
    written = _listed(folder)
    is_intact = all(_checksum(folder / name) == written[name] for name in written)
    return list(written) if is_intact else []


def is_replaced(folder: Path, name: str) -> bool:
    """Return whether a file differs from the one that heppr wrote there. Release 0.2.0 listed its sums with a 0."""
    written = _listed(folder).get(name)
    return bool(written) and _checksum(folder / name) != written


def finish(folder: Path) -> None:
    """Move a completely written output into place, if one is waiting."""
    if (folder / _READY).exists():
        with _lock(folder / _MOVE_LOCK):
            _move_in(folder)


def _move_in(folder: Path) -> None:
    ready = folder / _READY
    if (ready / _LIST).is_file():
        written = _listed(ready)
        for name, checksum in _listed(folder).items():
            path, is_new = folder / name, (ready / name).exists()
            if not path.is_file() or name in _NEVER_EDITED or (name in written and not is_new):
                continue
            if path.stat().st_size and _checksum(path) != checksum:
                # An edited file is the user's. It keeps its name only while its results stay the same.
                if not is_new:
                    aside = _move_aside(path)
                    logger.warning("%s had been edited, and is no longer made. It is now %s.", path, aside.name)
                elif written[name] != checksum or _is_for_programs(name):
                    aside = _move_aside(path)
                    logger.warning("%s had been edited, and is written anew. Yours is now %s.", path, aside.name)
                else:
                    (ready / name).unlink()
                    logger.warning("%s has been edited, and is kept. Delete it to get it anew.", path)
            elif name not in written:
                path.unlink()
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (folder / parent).rmdir()
        for name in [*written, _LIST]:
            if (ready / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (ready / name).replace(folder / name)
    shutil.rmtree(ready, ignore_errors=True)


def _is_for_programs(name: str) -> bool:
    return name == "results.json" or name.startswith(".")


def _move_aside(path: Path) -> Path:
    """Rename a file to NAME.edited.EXT, or if that is taken to NAME.edited-2.EXT and so on."""
    aside, number = path.with_stem(f"{path.stem}.edited"), 1
    while os.path.lexists(aside):
        number += 1
        aside = path.with_stem(f"{path.stem}.edited-{number}")
    return path.rename(aside)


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
            checksum = deflate.crc32(block, checksum)
    return checksum
