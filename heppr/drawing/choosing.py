"""Which of a job's figures are drawn: those that the configuration names, and the default set."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from heppr.config import Plots
from heppr.drawing.catalogue import IF_ROOM, Kind, Sheet

MOST_BY_DEFAULT = 20


def with_names(sheets: Sequence[Sheet], kinds: Mapping[str, Kind], labels: Mapping[str, str]) -> list[Sheet]:
    """Return the figures in the order of their kinds, each with its file's name, and a title that uses `labels`."""
    named = []
    taken: set[str] = set()
    for kind, about in kinds.items():
        for sheet in sheets:
            if sheet.kind == kind:
                subjects = [name if name == sheet.region else labels.get(name, name) for name in sheet.subjects]
                title = ": ".join(filter(None, [about.caption, ", ".join(subjects)]))
                named.append(replace(sheet, name=_file_name(sheet, taken), title=title))
    return named


def _file_name(sheet: Sheet, taken: set[str]) -> str:
    """Return a name that is safe on any file system, also one that ignores letter case."""
    parts = [re.sub(r"[^A-Za-z0-9_-]+", "_", subject.replace(".", "p")).strip("_")[:40] for subject in sheet.subjects]
    name = "_".join(filter(None, [sheet.kind, *parts]))
    if name.lower() in taken or not all(parts):
        name += "_" + hashlib.sha256(repr((sheet.kind, sheet.subjects)).encode()).hexdigest()[:8]
    taken.add(name.lower())
    return name


def default_set(
    sheets: Sequence[Sheet], evidence: Sequence[Sheet], kinds: Mapping[str, Kind], plots: Plots
) -> list[Sheet]:
    """Return at most `MOST_BY_DEFAULT` of some named figures.

    The `evidence` comes first. Then the questions take turns, and within a question its kinds of figure do. A kind
    that has options in the configuration is wanted, so it has a turn of its own. What room is left goes to whole kinds
    of the rank `IF_ROOM`.
    """
    chosen = {sheet.name: sheet for sheet in evidence}
    others = [sheet for sheet in sheets if not sheet.optional and sheet.name not in chosen]
    spare = [kind for kind, about in kinds.items() if about.rank == IF_ROOM and kind not in plots.options]

    queue = sorted((sheet for sheet in others if sheet.kind not in spare), key=lambda sheet: kinds[sheet.kind].rank)
    # Every region and signal gets its share of a kind, and they are the first two subjects.
    queue = _in_turns(queue, lambda sheet: (sheet.kind, sheet.subjects[:2]))
    queue = _in_turns(queue, lambda sheet: (sheet.kind, sheet.subjects[:1]))
    queue = _in_turns([*chosen.values(), *queue], lambda sheet: sheet.kind)
    queue = _in_turns(queue, lambda sheet: sheet.kind if sheet.kind in plots.options else sheet.question)
    chosen |= {sheet.name: sheet for sheet in queue}

    found = list(chosen.values())[:MOST_BY_DEFAULT]
    for kind in spare:
        whole = [sheet for sheet in others if sheet.kind == kind]
        if len(found) + len(whole) <= MOST_BY_DEFAULT:
            found += whole
    return found


def _in_turns(sheets: Sequence[Sheet], group_of: Callable[[Sheet], Hashable]) -> list[Sheet]:
    """Return the first figure of each group, then the second of each, and so on."""
    seen: Counter[Hashable] = Counter()
    turns = {}
    for sheet in sheets:
        turns[sheet.name] = seen[group_of(sheet)]
        seen[group_of(sheet)] += 1
    return sorted(sheets, key=lambda sheet: turns[sheet.name])
