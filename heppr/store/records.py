"""Everything that was filled, with raw weights: what results start from, and what the output folder keeps.

These are the kinds of record. Studies add their own, such as a regression's moments.

- ``layout``, ``bins``: a score's axis, and which of its bins are ``filled``, from the highest, with their ``lowest``
  and ``highest`` scores or the ``step`` of their precision. A last bin of NaN holds NaN scores. A score whose signal is
  low is negated.
- ``fine``: ``filled`` is `numpy.packbits` of the bins that the sample fills. Each has ``weights`` (Σw), ``squares``
  (Σw²) and ``entries``, and ``negative`` (Σ|w|) and ``negative_entries`` of the negative weights. What equals
  ``weights`` is left out.
- ``histogram``: ``weights`` and ``squares`` between the coarse edges ``lowest``. Under a variation, and in ``blocks of
  variations``, there are also ``blocks``: Σw by block of events, between the edges ``block_lowest``.
- ``shifts``: the varied minus the nominal ``weights``, in a row for each variation of the weight, with their ``names``
  and ``noise``.
- ``widening``: how much entries that share an event widen the intervals.
- ``slices``, ``blocks``: histograms by bin of another variable, and by block of events.
- ``totals``: ``weights``, ``squares``, ``entries`` and ``negative_entries`` of one selection.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from heppr.binning.axis import FineAxis
from heppr.binning.counts import Bins
from heppr.binning.keys import to_scores
from heppr.columns import Array, Booleans, Integers
from heppr.fill.requests import Record
from heppr.store import keys
from heppr.store.keys import AxisKey, Key


@dataclass
class Stored:
    """One request's record, in memory or in an archive.

    Attributes
    ----------
    signature
        A digest of each setting that the record depends on. None in folders of format 1.
    fingerprint
        A digest of the signature, the bins, the files' state and heppr's code. Without one it is never reused.
    entries
        With a limit on entries: how many were read, and how many there are.
    """

    record: Record
    signature: dict[str, str] | None = None
    fingerprint: str | None = None
    entries: tuple[int, int] | None = None


RecordChanges = dict[Key, Stored | None]
"""Records that a study wants stored. None removes the record of that key."""


@dataclass
class Records:
    """The records of a job, and where they came from.

    Attributes
    ----------
    spare
        Records that this configuration does not use, and an earlier one did.
    files
        By the signature of a source and then by file: a stamp that changes when the file does, or None.
    skipped
        For each file that was passed over, the reason.
    incomplete
        The samples whose yields lack such a file.
    reads_observed
        By sample, the observed samples whose entries it reads. None in folders from before that was looked for.
    """

    stored: dict[Key, Stored] = field(default_factory=dict)
    spare: dict[Key, Stored] = field(default_factory=dict, kw_only=True)
    files: dict[str, dict[str, str | None]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    incomplete: list[str] = field(default_factory=list)
    max_entries: int | None = None
    passes: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    reads_observed: dict[str, list[str]] | None = field(default=None, kw_only=True)

    def __contains__(self, key: Key) -> bool:
        return key in self.stored

    def __getitem__(self, key: Key) -> Record:
        return self.stored[key].record


def bins_record(axis: FineAxis, records: Iterable[Record]) -> Record:
    """Return which bins of an axis are filled, with their extreme scores or with the step between possible scores."""
    first, last = (limit[::-1] for limit in axis.limits)
    packed, bits = np.packbits(np.zeros(len(first), dtype=bool)), 1 << 48
    lowest, highest = last.copy(), first.copy()
    for record in records:
        packed |= (own := record["filled"])
        bits |= int(record["bits"][0])
        if axis.track:
            rows = np.flatnonzero(np.unpackbits(own).view(bool))
            lowest[rows] = np.minimum(lowest[rows], record["lowest"] if "lowest" in record else first[rows])
            highest[rows] = np.maximum(highest[rows], record["highest"] if "highest" in record else first[rows])
    filled = np.unpackbits(packed, count=len(first)).view(bool)
    # Every key is a multiple of the step.
    found = _ends(lowest, highest, filled) if axis.track else {"step": np.array(bits & -bits)}
    return found | {"filled": packed}


def bins_of(records: Records, axis: AxisKey) -> Bins:
    """Return the bins that any sample fills, from the highest score."""
    record = records[Key.of_axis(keys.BINS, axis)]
    if "step" in record:
        first, last = (limit[::-1] for limit in FineAxis.from_arrays(records[Key.of_axis(keys.LAYOUT, axis)]).limits)
        filled, step = np.unpackbits(record["filled"], count=len(first)).view(bool), int(record["step"])
        record = _ends((first + step - 1) & -step, last & -step, filled)
    return Bins(record["lowest"], record["highest"])


def _ends(lowest: Integers, highest: Integers, filled: Booleans) -> dict[str, Array]:
    ends = {"lowest": to_scores(lowest[filled]), "highest": to_scores(highest[filled])}
    if filled[-1]:
        ends["lowest"][-1] = ends["highest"][-1] = np.nan
    return ends
