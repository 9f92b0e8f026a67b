"""Calling a library that parses Python literals, such as NumPy for a file's header, from several threads."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def retry_if_disturbed(parse: Callable[[], T]) -> T:
    """Call a function that uses `ast.parse`, and call it again if another thread disturbed that.

    In Python 3.11 all threads share one counter inside `ast.parse` (CPython's bug 106905). A sound file would
    now and then be taken for a damaged one.
    """
    while True:
        try:
            return parse()
        except SystemError as error:
            if "AST constructor recursion depth mismatch" not in str(error):
                raise
