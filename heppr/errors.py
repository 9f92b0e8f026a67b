"""What heppr raises and warns with. Every message is written for the user, and is shown without a traceback."""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class HepprError(Exception):
    """Base of every error that heppr raises on purpose."""


class ConfigError(HepprError):
    """A mistake in the configuration or the call. The command exits with 2."""


class ExpressionError(ConfigError):
    """An expression that cannot be parsed, or that has no meaning for the columns that it names."""


class CallError(ConfigError, TypeError):
    """Arguments that a function does not take."""


class InputError(HepprError):
    """Input that does not hold what the configuration asks of it. The command exits with 1."""


class BadFileError(InputError):
    """A file that is missing, damaged or out of reach: what ``skip_bad_files`` passes over."""


class DataError(HepprError, ValueError):
    """Values for which a metric has no meaning, such as a NaN weight or an empty class."""


class OutputError(HepprError):
    """An output folder that cannot be written or read."""


class HepprWarning(UserWarning):
    """Base of every warning that heppr gives."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, with a leading space, or lists the names if they are few.

    Examples
    --------
    >>> suggest("jet_PT", ["Jet_pt", "Jet_eta"])
    " Did you mean 'Jet_pt'?"
    >>> suggest("mass", ["x", "y"])
    " Choose from 'x', 'y'."
    """
    names = list(known)
    by_folded = {other.casefold(): other for other in names}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f" Did you mean {by_folded[close[0]]!r}?"
    return f" Choose from {', '.join(map(repr, names))}." if 0 < len(names) <= 12 else ""


def require_known(name: str, known: Collection[str], what: str) -> None:
    """Raise `DataError`, with a suggestion, unless a name is among the known ones. `what` is the kind of thing."""
    if name not in known:
        raise DataError(f"There is no {what} {name!r}.{suggest(name, known)}")


def counted(count: int, noun: str) -> str:
    """Return a count with a noun whose plural ends in "s".

    Examples
    --------
    >>> counted(1, "file"), counted(1200, "file")
    ('1 file', '1,200 files')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def warn(message: str) -> None:
    """Warn at the line that called heppr."""
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == "heppr":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HepprWarning, stacklevel=level)


def explaining_calls(function: F) -> F:
    """Answer a call with the wrong arguments by saying which the function takes."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except TypeError as error:
            # Python refuses such a call before the function has a frame.
            if error.__traceback__ is None or error.__traceback__.tb_next:
                raise
        parameters = inspect.signature(function).parameters
        taken = [
            f"{name}=…" if parameter.kind is parameter.KEYWORD_ONLY else name
            for name, parameter in parameters.items()
            if parameter.kind is not parameter.VAR_KEYWORD and name not in ("self", "cls")
        ]
        hints = "".join(suggest(name, parameters) for name in keywords if name not in parameters)
        raise CallError(f"These arguments do not fit {function.__name__}({', '.join(taken)}).{hints}")

    return cast(F, call)
