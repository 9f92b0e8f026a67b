"""Users' names as names of files and of ROOT objects."""

import re
from collections.abc import Iterable

_LONGEST_NAME = 50


def safe_stem(text: str, longest: int = _LONGEST_NAME) -> str:
    """Return the ASCII letters and digits of a text, with an underscore for whatever stands between them."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:longest]


def safe_names(texts: Iterable[str]) -> list[str]:
    """Return a name for each text that any file system and ROOT take. No two are equal, even but for their case.

    Examples
    --------
    >>> safe_names(["p_b / (p_b + p_c)", "../BDT", "bdt", "τ"])
    ['p_b_p_b_p_c', 'BDT', 'bdt_2', 'unnamed']
    """
    names: dict[str, str] = {}
    for text in texts:
        stem = safe_stem(text) or "unnamed"
        name, count = stem, 1
        while name.lower() in names:
            count += 1
            name = f"{stem}_{count}"
        names[name.lower()] = name
    return list(names.values())
