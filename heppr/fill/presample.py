"""The presample: some entries of each sample, from which the axes are chosen.

What a request gets depends on it and its files alone, and not on what else is read with it. So a score has the same
axis in a fresh run as in one that only adds it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from heppr import io
from heppr.binning.design import SMALL_SIGNAL, Presample
from heppr.binning.keys import to_keys
from heppr.columns import Floats, Integers
from heppr.errors import BadFileError
from heppr.expressions import factors, product
from heppr.fill.engine import weigh
from heppr.fill.pieces import Piece, Readers, Share, blocks_of
from heppr.fill.requests import Request

_SPOTS = 4
_MOST_FILES = 8
_READ_AT_A_SPOT = 250_000
_SHORT_READ = 1_000_000
_EIGHTHS = (0, 4, 2, 6, 1, 5, 3, 7)
_FEW_FACTORS = 3


def presample(
    requests: Sequence[Request],
    shares: Sequence[Share],
    quotas: Sequence[int],
    are_signal: Sequence[bool],
    small: bool,
    readers: Readers,
    skip: bool,
) -> list[Presample]:
    """Collect each request's quota of selected entries: from spots across the files, or if `small` from the start.

    A signal that turns out to have few entries is taken whole, if that is a short read.
    """
    requests, files = list(map(_lightened, requests)), sorted(shares, key=lambda share: share.file.path)
    found, passing = _collected(requests, files, np.array(quotas), small, readers, skip)
    entries = sum(np.inf if share.entries is None else share.stop or share.entries for share in files)
    few = [
        at
        for at, drawn in enumerate(found)
        if entries <= _SHORT_READ and are_signal[at] and not drawn.complete and passing[at] * entries < SMALL_SIGNAL
    ]
    if few:
        again, _ = _collected([requests[at] for at in few], files, np.full(len(few), SMALL_SIGNAL), True, readers, skip)
        for at, whole in zip(few, again, strict=True):
            found[at] = whole if whole.complete else found[at]
    return found


def _collected(
    requests: Sequence[Request], files: Sequence[Share], wanted: Integers, small: bool, readers: Readers, skip: bool
) -> tuple[list[Presample], Floats]:
    """Return the presamples, and how many entries each request selected for an event that was read."""
    values: list[list[Floats]] = [[np.zeros(0)] for _ in requests]
    weights: list[list[Floats]] = [[np.zeros(0)] for _ in requests]
    seen, selected, read = np.zeros((3, len(requests)), np.int64)
    first_spots = 1 if small else min(len(files), _SPOTS)
    for position, spot in enumerate(files if small else _spots(files)):
        quota = wanted * min(position + 1, first_spots) // first_spots
        active = np.flatnonzero(seen < (quota if small or position < first_spots else wanted // 4))
        if not len(active):
            break
        columns = frozenset().union(*(requests[at].columns for at in active.tolist()))
        event_ids = frozenset().union(*(requests[at].event_ids for at in active.tolist()))
        try:
            with readers.lend(spot.file) as reader:
                size = min(max(int((quota - seen)[active].max()), 4096) * 3 // 2, io.CHUNK_SIZE // 2)
                for block in blocks_of(reader, Piece(spot), columns, size, event_ids):
                    for at in active[(seen < quota)[active]].tolist():
                        selection, weighed = weigh(block, requests[at])
                        values[at].append(selection.values(requests[at].value)[: quota[at] - seen[at]].copy())
                        weights[at].append(weighed.values[: quota[at] - seen[at]])
                        seen[at] += len(values[at][-1])
                        selected[at] += selection.length
                        read[at] += block.chunk.length
                    if (seen >= quota)[active].all():
                        break
        except BadFileError:
            if not skip:
                raise
    return [
        Presample(to_keys(np.concatenate(own)), np.concatenate(weighed), bool(small and is_short))
        for own, weighed, is_short in zip(values, weights, seen < wanted, strict=True)
    ], selected / np.maximum(read, 1)


def _lightened(request: Request) -> Request:
    """Leave out the later factors of a long weight: scale factors, which cost much to read and hardly shape an axis."""
    if request.weight is None or len(parts := factors(request.weight)) <= _FEW_FACTORS:
        return request
    return replace(request, weight=product(*parts[: _FEW_FACTORS - 1]))


def _spots(files: Sequence[Share]) -> Iterator[Share]:
    """Where to look, best first: the starts of files across the sample, which are cheap to reach, then further in."""
    chosen = list(dict.fromkeys(files[len(files) * eighth // _MOST_FILES] for eighth in _EIGHTHS))
    parts = _MOST_FILES // len(chosen)
    for part in (part for part in _EIGHTHS if part < parts):
        for share in chosen:
            length = share.entries if share.stop is None else share.stop
            if length is None or not io.is_splittable(share.file):
                start, stop = 0, 0 if part else length or _READ_AT_A_SPOT
            else:
                start, stop = length * part // parts, length * (part + 1) // parts
            if stop > start:
                yield replace(share, start=start, stop=min(stop, start + _READ_AT_A_SPOT))
