"""A binned model as a datacard for Combine, with its shapes."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import uproot
from uproot.writing.identify import to_TAxis, to_TH1x

from heppr.columns import Floats
from heppr.errors import DataError
from heppr.metrics.likelihood.expected import Expected
from heppr.metrics.likelihood.model import LogNormal
from heppr.metrics.likelihood.prepare import Prepared
from heppr.results.file_names import safe_stem

_DATA = "data_obs"
_RESERVED = f"{_DATA} r MH CMS_th1x CMS_channel imax jmax kmax shapes bin observation process rate nuisance"
_LONGEST_NAME = 60
_FACTOR_RANGE = 10
_RULE = "-" * 40


def write_datacard(
    model: Prepared, result: Expected, card: Path, shapes: str = "shapes.root", comment: str = ""
) -> None:
    """Write the card, and beside it the file named `shapes`, which must be a name without spaces.

    `result` is that of the same model, and sets the ranges of r and of each free normalisation.
    """
    if not model.channels:
        raise DataError("No region has a positive background, so there is no model to export.")
    if not any(channel.signal.yields.any() for channel in model.channels):
        raise DataError(f"{model.channels[0].signal.name} has no positive yield, and a datacard needs a signal.")
    names = _Identifiers(model)
    with uproot.recreate(card.with_name(shapes)) as file:
        file.update(dict(_histograms(model, names)))
    lines = [*_comments(model, names, f"{comment}\n{_advice(result)}"), *_card(model, result, names, shapes)]
    card.write_bytes("".join(f"{line}\n" for line in lines).encode())


class _Identifiers:
    """An identifier for each process, channel and parameter. They stay distinct also when Combine joins them."""

    def __init__(self, model: Prepared) -> None:
        self._taken = set(_RESERVED.lower().split())
        processes = (model.channels[0].signal.name, *model.backgrounds)
        self.processes = {name: self._claim(name, "process", lambda _: []) for name in processes}
        self.channels = {
            channel.name: self._claim(channel.name, "region", self._of_channel) for channel in model.channels
        }
        self.background = self._claim("background_uncertainty", "", self._of_parameter)
        self.variations = {name: self._claim(name, "variation", self._of_parameter) for name in model.uncertainties}
        self.free = {name: self._claim(f"norm_{self.processes[name]}", "", self._of_parameter) for name in model.free}

    def _of_channel(self, name: str) -> list[str]:
        return [f"{process}_{name}" for process in self.processes.values()]

    def _of_parameter(self, name: str) -> list[str]:
        varied = [f"{process}_{name}{side}" for process in self.processes.values() for side in ("Up", "Down")]
        return [*varied, f"{name}_In", f"{name}_Pdf"]

    def _claim(self, text: str, kind: str, derived: Callable[[str], list[str]]) -> str:
        stem = safe_stem(text, _LONGEST_NAME)
        if not stem[:1].isalpha():
            stem = f"{kind}_{stem}".rstrip("_")
        name, numbers = stem, count(2)
        while self._taken & (needed := {word.lower() for word in (name, *derived(name))}):
            name = f"{stem}_{next(numbers)}"
        self._taken |= needed
        return name


def _advice(result: Expected) -> str:
    """Say how to run it. A card cannot set the range of r, and Combine's own ends at 20."""
    if result.highest_strength is None:
        return ""
    advice = f"The limit needs r from 0 to {result.highest_strength}: give combine --rMax {result.highest_strength}."
    if result.method == "toys":
        advice += "\nEvents are few, so use -M HybridNew in place of the asymptotic methods."
    return advice


def _comments(model: Prepared, names: _Identifiers, comment: str) -> Iterator[str]:
    lines = [*filter(None, comment.splitlines()), *model.changes]
    for kind, chosen in (("process", names.processes), ("region", names.channels), ("variation", names.variations)):
        lines += [f"{name} is the {kind} '{text}'." for text, name in chosen.items() if name != text]
    for channel in model.channels:
        if channel.observed is None:
            lines.append(f"In {names.channels[channel.name]}, {_DATA} is the expected background, not data.")
    # Escaped, so that no name can end the comment, and Combine can read the card in any locale.
    return (f"# {json.dumps(line)[1:-1]}" for line in lines)


def _card(model: Prepared, result: Expected, names: _Identifiers, shapes: str) -> Iterator[str]:
    columns = [
        (channel, template) for channel in model.channels for template in channel.templates if template.yields.any()
    ]
    numbers = {name: number for number, name in enumerate(names.processes)}
    processes = [
        ["bin", "", *(names.channels[channel.name] for channel, _ in columns)],
        ["process", "", *(names.processes[template.name] for _, template in columns)],
        ["process", "", *(str(numbers[template.name]) for _, template in columns)],
        ["rate", "", *(_number(template.yields.sum()) for _, template in columns)],
    ]
    factors: dict[str, list[LogNormal]] = {}
    for factor in model.normalisations:
        factors.setdefault(names.variations[factor.name], []).append(factor)
    if model.background_uncertainty:
        factors[names.background] = [LogNormal("", model.background_uncertainty, model.backgrounds)]
    uncertainties = [
        [name, "lnN", *(_log_normal(parts, template.name, channel.name) for channel, template in columns)]
        for name, parts in factors.items()
    ] + [
        [names.variations[name], "shape", *("1" if name in template.variations else "-" for _, template in columns)]
        for name in model.variations
    ]
    yield from (f"imax {len(model.channels)}", f"jmax {len(numbers) - 1}", f"kmax {len(uncertainties)}", _RULE)
    yield from (f"shapes * * {shapes} $CHANNEL/$PROCESS $CHANNEL/$PROCESS_$SYSTEMATIC", _RULE)
    observations = [_number(channel.data.sum()) for channel in model.channels]
    yield from _aligned([["bin", *names.channels.values()], ["observation", *observations]])
    table = _aligned(processes + uncertainties)
    yield from (_RULE, *table[: len(processes)], _RULE, *table[len(processes) :])
    for name, parameter in names.free.items():
        highest = max(_FACTOR_RANGE, ceil(2 * result.free_factors.get(name, 1)))
        for channel, template in columns:
            if template.name == name:
                yield f"{parameter} rateParam {names.channels[channel.name]} {names.processes[name]} 1 [0,{highest}]"
    if model.simulation_uncertainty:
        # A threshold of 0 gives each bin one Gaussian parameter, as the fit has.
        yield "* autoMCStats 0"


def _log_normal(parts: list[LogNormal], process: str, channel: str) -> str:
    """Return one cell of an lnN row: the factor at +1σ, or ``down/up`` if the two differ in size."""
    for part in parts:
        if part.scales(process, channel):
            down, up = part.factors
            return _number(up) if part.is_even else f"{_number(down)}/{_number(up)}"
    return "-"


def _number(value: float) -> str:
    return f"{value:.12g}"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _histograms(model: Prepared, names: _Identifiers) -> Iterable[tuple[str, Any]]:
    for channel in model.channels:
        folder = names.channels[channel.name]
        yield f"{folder}/{_DATA}", _histogram(channel.data, channel.data)
        for template in channel.templates:
            if template.yields.any():
                path = f"{folder}/{names.processes[template.name]}"
                yield path, _histogram(template.yields, template.squares)
                for name, varied in template.variations.items():
                    for side, yields in zip(("Up", "Down"), np.array([varied.up, varied.down]), strict=True):
                        # Combine reads only the nominal errors. These keep the nominal's relative size.
                        ratio = np.divide(yields, template.yields, out=np.zeros(len(yields)), where=template.yields > 0)
                        yield f"{path}_{names.variations[name]}{side}", _histogram(yields, template.squares * ratio**2)


def _histogram(yields: Floats, squares: Floats) -> Any:
    """Return a TH1D whose bins are numbered from 0, with nothing in the flow bins."""
    centres, total, variance = np.arange(len(yields)) + 0.5, float(yields.sum()), float(squares.sum())
    return to_TH1x(
        None,
        "",
        np.pad(yields, 1),
        fEntries=total**2 / variance if variance else total,
        fTsumw=total,
        fTsumw2=variance,
        fTsumwx=float(yields @ centres),
        fTsumwx2=float(yields @ centres**2),
        fSumw2=np.pad(squares, 1),
        fXaxis=to_TAxis("xaxis", "bin", len(yields), 0.0, float(len(yields))),
    )
