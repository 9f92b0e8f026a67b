"""The one place where a library's exception becomes a message for the user."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from traceback import walk_tb

from heppr.errors import BadFileError, HepprError, InputError, suggest
from heppr.io.files import is_url

_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOSPC, errno.EDQUOT)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Turn whatever goes wrong while a file is read into an error that names the file and the cause."""
    try:
        yield
    except HepprError:
        raise
    except (ImportError, MemoryError) as error:
        # No fault of the file's, so skip_bad_files must not pass over it.
        raise InputError(f"Cannot read {path}: {_cause(error)}.") from error
    except FileNotFoundError as error:
        raise BadFileError(f"{path} does not exist.{_nearest(path)}") from error
    except IsADirectoryError as error:
        raise BadFileError(f"{path} is a folder. Name the files in it, as in {Path(path) / '*.root'}.") from error
    except PermissionError as error:
        raise BadFileError(f"Cannot read {path}: permission denied.") from error
    except Exception as error:
        if _is_unsupported(error) or (isinstance(error, OSError) and error.errno in _OUT_OF_RESOURCES):
            raise InputError(f"Cannot read {path}: {_cause(error)}.") from error
        if _is_own_mistake(error):
            raise InputError(
                f"Cannot read {path}: {_cause(error)}. Unless the file is damaged, the fault is in heppr or in a "
                "library's version."
            ) from error
        raise BadFileError(f"Cannot read {path}, which may be damaged: {_cause(error)}.") from error


@contextmanager
def needing(extra: str, libraries: str) -> Iterator[None]:
    """Say how to install an extra if importing it fails."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"that needs the {extra} extra. Run `pip install {libraries}`, "
            f'or `pip install ".[{extra}]"` in a clone of heppr'
        ) from error


def _is_unsupported(error: Exception) -> bool:
    # ROOT never stores a file's own structure member by member, so there uproot has met a corrupt flag.
    return isinstance(error, NotImplementedError) and not str(error).startswith("memberwise")


def _is_own_mistake(error: Exception) -> bool:
    """Whether an error is of a type that programming mistakes raise. h5py raises a KeyError for damaged files too."""
    if isinstance(error, KeyError):
        frame, _ = list(walk_tb(error.__traceback__))[-1]
        return not frame.f_globals.get("__name__", "").startswith("h5py")
    return isinstance(error, AttributeError | NameError | TypeError | LookupError | RecursionError)


def _cause(error: Exception) -> str:
    lines = str(error).strip().splitlines()
    # The text of a failed look-up is only its key.
    return lines[0].rstrip(".:")[:300] if lines and not isinstance(error, KeyError) else repr(error)[:300]


def _nearest(path: str) -> str:
    if not is_url(path):
        missing = Path(path)
        with suppress(OSError):
            while missing != missing.parent and not missing.parent.exists():
                missing = missing.parent
            if missing.is_symlink():
                return f" {missing.name} is a link to {missing.readlink()}, which is gone."
            return suggest(missing.name, sorted(other.name for other in missing.parent.iterdir()))
    return ""
