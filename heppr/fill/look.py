"""The first look: some entries of each sample, from which the axes are chosen."""

from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np

from heppr import io
from heppr.binning.design import Look
from heppr.binning.keys import to_keys
from heppr.columns import Floats
from heppr.errors import BadFileError
from heppr.fill.engine import weigh
from heppr.fill.pieces import Opener, Piece, Share
from heppr.fill.requests import Key, Request

_SMALL = 16 << 20
_MOST_KEPT = 300_000
_SPOTS = 4
_MOST_FILES = 8
_READ_AT_A_SPOT = 250_000


def look(requests: Mapping[Key, Request], shares: Sequence[Share], wanted: int, skip: bool) -> dict[Key, Look]:
    """Collect about `wanted` selected entries for requests that read the same files, or all if the files are small."""
    files = sorted(shares, key=lambda share: share[0].path)
    small = len(files) <= _MOST_FILES and sum(io.size(file) for file, _ in files) <= _SMALL
    spots = [Piece(*share) for share in files] if small else _spots(files)
    first_spots = 1 if small else min(len(files), _SPOTS)
    wanted = _MOST_KEPT if small else wanted
    columns = frozenset().union(*(request.columns for request in requests.values()))
    values: dict[Key, list[Floats]] = {key: [np.zeros(0)] for key in requests}
    weights = {key: [np.zeros(0)] for key in requests}
    seen = dict.fromkeys(requests, 0)
    complete = len(files) <= _MOST_FILES
    with closing(Opener()) as opener:
        for position, spot in enumerate(spots):
            quota, read = wanted * min(position + 1, first_spots) // first_spots, 0
            if position >= first_spots and min(seen.values()) >= (wanted if small else wanted // 4):
                complete = False
                break
            try:
                for block in opener.blocks(spot, columns, io.CHUNK_SIZE // 2):
                    for key, request in requests.items():
                        if seen[key] < quota:
                            selection, weighed = weigh(block, key, request)
                            values[key].append(selection.values(request.value))
                            weights[key].append(weighed.values)
                            seen[key] += selection.length
                        else:
                            complete = False
                    read += block.chunk.length
                    if min(seen.values()) >= quota or (read >= _READ_AT_A_SPOT and not small):
                        complete = False
                        break
            except BadFileError:
                if not skip:
                    raise
    return {key: Look(to_keys(np.concatenate(values[key])), np.concatenate(weights[key]), complete) for key in requests}


def _spots(files: Sequence[Share]) -> list[Piece]:
    """Where to look, best first: the starts of files across the sample, which are cheap to reach, then further in."""
    spread = [files[len(files) * eighth // _MOST_FILES] for eighth in (0, 4, 2, 6, 1, 5, 3, 7)]
    chosen = list(dict.fromkeys(spread))
    parts = _MOST_FILES // len(chosen)
    return [
        Piece(file, limit, part=part, parts=parts if limit is None else 1)
        for part in (0, 4, 2, 6, 1, 5, 3, 7)
        for file, limit in chosen
        if part < (parts if limit is None else 1)
    ]
