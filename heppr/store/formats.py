"""``histograms.npz``: a job's records with its configuration, in today's format and in earlier ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from heppr.errors import OutputError
from heppr.store import archive, keys
from heppr.store.keys import Key
from heppr.store.records import Records, Stored
from heppr.version import __version__

FORMAT = 3
NAME = "histograms.npz"

Signatures = dict[Key, dict[str, str] | None]
"""The settings that each record depends on, or None where they cannot be checked."""

_PROVENANCE = [field for field in fields(Records) if field.name not in ("stored", "spare")]


def save(path: Path, records: Records, configuration: dict[str, Any]) -> None:
    """Write the records, with the resolved configuration that `heppr.load` reads them by."""
    index = {"format": FORMAT, "configuration": configuration}
    index |= {field.name: getattr(records, field.name) for field in _PROVENANCE}
    index["spare"] = len(records.spare)
    every = [*records.spare.items(), *records.stored.items()]
    archive.write(path, index, ((describe(key, stored), stored.record) for key, stored in every))


def reopen(folder: Path, records: Records) -> None:
    """Let records that have just been saved be read from there, so that they need neither memory nor a journal."""
    saved = stored_in(archive.Archive(folder / NAME, verify=False))
    for stored, (_, reopened) in zip([*records.spare.values(), *records.stored.values()], saved, strict=True):
        stored.record = reopened.record


def describe(key: Key, stored: Stored) -> dict[str, Any]:
    """Return what an index says of a record."""
    return {"key": key, "signature": stored.signature, "fingerprint": stored.fingerprint, "entries": stored.entries}


def stored_in(opened: archive.Archive) -> list[tuple[Key, Stored]]:
    """Invert `describe`, for each record of an archive."""
    return [
        (
            Key.of_json(description["key"]),
            Stored(
                opened.record(description["arrays"]),
                description["signature"],
                description["fingerprint"],
                (description["entries"][0], description["entries"][1]) if description["entries"] else None,
            ),
        )
        for description in opened.index["records"]
    ]


def restore(folder: Path, *, verify: bool = True) -> tuple[Records, dict[str, Any]]:
    """Read what this or an earlier release saved into a folder."""
    path = folder / NAME
    if not path.is_file():
        raise OutputError(f"{folder} holds no stored histograms ({NAME}). Fill them with heppr run.")
    try:
        opened = archive.Archive(path, verify=verify)
        index = opened.index
        if index["format"] == 1:
            from heppr.store.format_1 import migrated

            return migrated(path, index), index["configuration"]
        # Format 2 lacks some records and some keys of the index, and what it has means the same today.
        if index["format"] not in (2, FORMAT):
            raise OutputError(
                f"{path} has format {index['format']}, and heppr {__version__} reads up to {FORMAT}. Upgrade heppr."
            )
        about = {field.name: index[field.name] for field in _PROVENANCE if field.name in index}
        every, spare = stored_in(opened), index["spare"]
        return Records(dict(every[spare:]), spare=dict(every[:spare]), **about), index["configuration"]
    except archive.DAMAGE as error:
        raise OutputError(f"{path} is damaged ({error}). Fill it again with heppr run --refill.") from error


def signatures_of(stored: Mapping[Key, Stored], *, planned: Callable[[], Signatures]) -> Signatures:
    """Return the signatures of the samples' records.

    Format 1 stored none. They are then those that are `planned` for the folder's own configuration.
    """
    found = {key: record.signature for key, record in stored.items() if key.sample}
    if None not in found.values():
        return found
    # That format did not tell a sample's own cut from the common one.
    return {key: None if key.detail == keys.BEFORE_CUTS else signature for key, signature in planned().items()}


def may_be_absent(key: Key) -> bool:
    """Whether the results can do without a record, since an earlier format lacks it.

    Format 2 lacks the widening of a regression, whose intervals then take the entries as independent.
    """
    return key.kind == keys.WIDENING and key.score.role in ("residual", "response")
