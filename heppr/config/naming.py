"""The names that samples get when the user gives none."""

import os
import re
from pathlib import PurePosixPath


def name_of_files(files: tuple[str, ...]) -> str:
    """Return the stem of a file or the folder of a glob, or nothing if the files suggest different names.

    Examples
    --------
    >>> name_of_files(("mc/ttH.root:Events",)), name_of_files(("mc/tt/*.root",)), name_of_files(("a.root", "b.root"))
    ('ttH', 'tt', '')
    """
    names = {_name_of_file(os.path.expandvars(file)) for file in files}
    return names.pop() if len(names) == 1 else ""


def _name_of_file(file: str) -> str:
    if file.startswith(("http://", "https://")):
        file = file.partition("?")[0]
    file = re.sub(r"(\.[A-Za-z]\w*):(?!\d+/).*", r"\1", file, count=1)
    fixed, *pattern = re.split(r"[*?]", file.replace("\\", "/"), maxsplit=1)
    name = fixed.rpartition("/")[0].rpartition("/")[2] if pattern else PurePosixPath(fixed.removesuffix(".gz")).stem
    return name if name.strip(".~") else ""
