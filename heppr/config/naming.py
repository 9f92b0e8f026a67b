"""The names that samples and working points get when the user gives none."""

import os
import re
from decimal import Decimal
from pathlib import PurePosixPath

from heppr.config.studies import WorkingPoint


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


def name_of_point(point: WorkingPoint) -> str:
    """Return a short name that tells a working point from any other.

    Examples
    --------
    >>> name_of_point(WorkingPoint(signal_efficiency=0.7))
    'sig 70%'
    >>> name_of_point(WorkingPoint(background_efficiency=0.001, background="QCD", discriminant="bdt"))
    'QCD 0.1% (bdt)'
    """
    if point.signal_efficiency is not None:
        name = f"sig {_percent(point.signal_efficiency)}"
    elif point.background_efficiency is not None:
        name = f"{point.background or 'bkg'} {_percent(point.background_efficiency)}"
    elif point.threshold is not None:
        name = f"cut {point.threshold!r}".removesuffix(".0")
    else:
        return ""
    return f"{name} ({point.discriminant})" if point.discriminant else name


def _percent(fraction: float) -> str:
    return f"{float(Decimal(repr(fraction)) * 100)!r}".removesuffix(".0") + "%"
