"""The figures that an output folder already has, and whether they still hold. Nothing here imports matplotlib.

All are kept if the job is the same in every respect. Otherwise a figure is kept if its `recipe` is the same, or failing
that, once it is laid out, its `content`. In each case its files must be the very bytes that heppr wrote:
one that was edited is the user's.
"""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import xxhash
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from heppr.analysis.analysis import Job
from heppr.config import Config
from heppr.digest import digest
from heppr.version import __version__

MANIFEST = ".heppr-figures.json"
"""It lies beside the folder of the figures."""

_LIBRARIES = ("matplotlib", "mplhep", "mplhep_data", "fontTools", "PIL", "numpy", "scipy")

Format = Literal["pdf", "png", "svg"]


@dataclass(frozen=True)
class Drawn:
    """A figure of a job: its files' stem, a plain caption, a preview, and its `Sheet`'s kind and subjects.

    Attributes
    ----------
    question
        The title of the report's section for it.
    checksums
        Of its files. A figure in which there is nothing to see has none.
    content
        The digest of its pixels and of the places of its data.
    missing
        The letters that no font has.
    is_one_of_more
        Whether the default set leaves out others of its kind.
    labels, recipe
        Where the labels that it depends on are in the configuration, and the digest of all that it depends on.
    """

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
    title: str
    image: bytes
    kind: str
    subjects: tuple[str, ...]
    question: str = ""
    checksums: dict[Format, str] = field(default_factory=dict)
    content: str = ""
    missing: str = ""
    is_one_of_more: bool = False
    labels: tuple[str, ...] = ()
    recipe: str = ""
    mime: Literal["image/png"] = "image/png"

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to show, and so was not written."""
        return not self.checksums


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True)
class Manifest:
    """The figures of a folder, with digests of the configuration and of the sums that they were drawn from."""

    configuration: str = ""
    sums: str = ""
    figures: tuple[Drawn, ...] = ()

    @classmethod
    def of(cls, job: Job, figures: Sequence[Drawn] = ()) -> Manifest:
        """Return that of a job."""
        return cls(configuration_digest(job.config), _sums(job), tuple(figures))

    @classmethod
    def read(cls, output: Path | None) -> Manifest:
        """Return that of an output folder. Without a readable one, all is drawn anew."""
        try:
            return _adapter().validate_json((output / MANIFEST).read_bytes()) if output else cls()
        except (OSError, ValidationError):
            return cls()

    def write(self, output: Path) -> None:
        """Put it into an output folder."""
        (output / MANIFEST).write_bytes(_adapter().dump_json(self))

    def is_of(self, other: Manifest) -> bool:
        """Whether both are of the same job."""
        return bool(self.configuration) and (self.configuration, self.sums) == (other.configuration, other.sums)


@cache
def _adapter() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)


@cache
def software() -> str:
    """Return a digest of the code that draws. heppr's own files count too, since a checkout keeps its version."""
    own = sorted(map(str, Path(__file__).parents[1].rglob("*.py")))
    # The date of a library's first file changes with each installation, and is far quicker to find than its version.
    files = own + [spec.origin for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    return digest(__version__, [(each.st_size, each.st_mtime_ns) for each in map(os.stat, files)])


def configuration_digest(config: Config) -> str:
    """Return text that changes with a configuration and with the software, or none if that says too little."""
    # Which font such a setting finds depends on what is installed today.
    if any(key.startswith(("font.", "mathtext.")) and key != "font.size" for key in config.plots.rcparams):
        return ""
    return digest(software(), config.to_json())


def _sums(job: Job) -> str:
    """Digest the sums themselves: a file can change and keep its size and date, and arrays have neither."""
    records = job.records
    parts = [
        (repr(key), stored.entries, name, array.shape, digest(array))
        for key, stored in records.stored.items()
        for name, array in stored.record.items()
    ]
    return digest(sorted(map(repr, parts)), records.skipped, records.incomplete, records.max_entries)


def checksum(content: bytes | memoryview) -> str:
    """Return what tells a file from an edited one."""
    return xxhash.xxh3_128_hexdigest(content)


def copy_intact(figure: Drawn, source: Path, target: Path) -> bool:
    """Link or copy a figure's files with their dates, and return whether all are as they were written."""
    for suffix, expected in figure.checksums.items():
        old, new = (folder / f"{figure.name}.{suffix}" for folder in (source, target))
        try:
            if checksum(old.read_bytes()) != expected:
                return False
        except OSError:
            return False
        new.unlink(missing_ok=True)
        # A symbolic link would be linked as it is, and from another folder may lead nowhere.
        if not old.is_symlink():
            with suppress(OSError):  # AFS and EOS have no hard links.
                new.hardlink_to(old)
        if not new.exists():
            shutil.copy2(old, new)
    return True


def was_drawn(config: Config, output: Path | None) -> bool:
    """Whether a folder has figures of this very configuration, whose options then need no check."""
    drawn = Manifest.read(output).configuration
    return bool(drawn) and drawn == configuration_digest(config)


def unchanged_figures(job: Job, folder: Path, earlier: Path) -> list[Drawn] | None:
    """Copy all figures of an earlier output into a folder, if the job is the same and none has been touched."""
    before = Manifest.read(earlier)
    if before.configuration != configuration_digest(job.config) or not before.is_of(Manifest.of(job)):
        return None
    folder.mkdir(parents=True, exist_ok=True)
    if not all(copy_intact(each, earlier / folder.name, folder) for each in before.figures):
        return None
    before.write(folder.parent)
    announce(before.figures)
    return list(before.figures)


def announce(figures: Sequence[Drawn]) -> None:
    """Say what the figures lack, also when they are only kept."""
    logger = logging.getLogger(__name__)
    if kinds := dict.fromkeys(each.kind for each in figures if each.is_one_of_more):
        message = "Only %d figures are drawn of each of: %s. For all of a kind, name it under plots.figures."
        logger.warning(message, sum(each.is_one_of_more for each in figures) // len(kinds), ", ".join(kinds))
    if empty := [each.name for each in figures if each.is_empty]:
        names = ", ".join(empty[:5]) + f" and {len(empty) - 5} more" * (len(empty) > 5)
        logger.warning("Too few entries to draw anything in %s. No file is written for that.", names)
    if missing := sorted({letter for each in figures for letter in each.missing}):
        logger.warning("The figures' fonts lack %r. Change the label.", "".join(missing)[:20])
