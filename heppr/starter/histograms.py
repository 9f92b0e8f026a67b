"""Files that hold histograms of the score, and no entries."""

import re

import numpy as np

from heppr.io import InputFile, read_histogram
from heppr.starter.clues import BACKGROUND, SCORE, SIGNAL, suggests, words
from heppr.starter.draft import Draft, title

_MOST_SAMPLES = 50
# Observed data, and Combine's names for systematic shifts and sums.
_NO_PROCESS = re.compile(r"(?:Up|Down|_up|_down)$|(?i:(?:^|[/_])(?:data|total|asimov)[^/]*$)")
_HIGGS = re.compile(r"(?:^|[/_])(?:(?:gg|qq|tt|bb|t|W|Z|V|ggZ|H)H|VBFH?|h(?:bb|cc|gg|tt|ww|zz|mm))(?![a-z])")


def propose(file: InputFile, names: list[str]) -> Draft | None:
    """Return the signal and background histograms of one folder; None if no name suggests a signal."""
    names = _ranked(names)
    signals = [name for name in names if suggests(_leaf(name), SIGNAL) or _HIGGS.search(_leaf(name))]
    if not (first := next((name for name in signals if _edges(file, name)), None)):
        return None
    neighbours = [name for name in names if name.rpartition("/")[0] == first.rpartition("/")[0]]
    # Beside bdt_sig and bdt_bkg, other histograms are of other variables, and not of further processes.
    partners = [name for name in neighbours if name not in signals and _stem(name) == _stem(first)]
    edges = _edges(file, first)
    samples = [first, *partners] if partners else neighbours[:_MOST_SAMPLES]
    samples = [name for name in samples if _edges(file, name) == edges]
    if set(samples) <= set(signals) or first not in samples:
        return None
    draft = Draft("stored histograms of the score, with signal at the high end")
    listed = {name: {"name": title(_leaf(name)), "histogram": name} for name in samples}
    draft.add_list("signal", [listed[name] for name in samples if name in signals], "guessed from the names")
    note = "guessed: the same bins, and neither data nor a systematic shift"
    draft.add_list("background", [listed[name] for name in samples if name not in signals], note)
    return draft


def shared(signal: InputFile, background: InputFile, names: list[str]) -> str | None:
    """Return the likeliest histogram that both files have filled, with the same bins."""
    return next((name for name in _ranked(names) if (_edges(signal, name) or 0) == _edges(background, name)), None)


def _ranked(names: list[str]) -> list[str]:
    usable = [name for name in names if name.isprintable() and not _NO_PROCESS.search(name)]
    return sorted(usable, key=lambda name: not suggests(name, SCORE))


def _edges(file: InputFile, name: str) -> list[float] | None:
    """A histogram's edges, or None if its sum is not positive."""
    stored = read_histogram(file, name)
    return stored.edges.tolist() if np.sum(stored.values) > 0 else None


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]


def _stem(name: str) -> list[str]:
    return [word for word in words(_leaf(name)).split() if not (SIGNAL.search(word) or BACKGROUND.search(word))]
