"""The optimised categories as a pyhf workspace."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.samples import Process
from heppr.columns import Floats
from heppr.fill.requests import NOMINAL
from heppr.metrics.points import Categories
from heppr.report.curves import Curve

SIGNAL_STRENGTH = "mu"


def write(analysis: Analysis, curves: Sequence[Curve], folder: Path) -> None:
    """Write a workspace for each discriminant and signal that has categories.

    They use the same events, and so cannot be channels of one fit. ``workspace.json`` is the first signal's most
    significant one, and ``workspaces/`` has them all if there are several.
    """
    texts, ranks = {}, {}
    for curve in curves:
        judged = curve.performance
        if isinstance(judged, Judged) and (categories := judged.categories):
            workspace = _workspace(curve.name + "_partial" * analysis.partial, judged, categories)
            texts[curve.name] = json.dumps(workspace, indent=1, allow_nan=False) + "\n"
            ranks[curve.name] = (analysis.signal.index(judged.signal[0]), -categories.significance)
    if texts:
        (folder / "workspace.json").write_bytes(texts[min(ranks, key=ranks.__getitem__)].encode())
    if texts and len(curves) > 1:
        (folder / "workspaces").mkdir()
        for name, text in texts.items():
            (folder / "workspaces" / f"{name}.json").write_bytes(text.encode())


def _workspace(name: str, judged: Judged, categories: Categories) -> dict[str, Any]:
    signal, background = (_sample(judged, categories, role) for role in ("signal", "background"))
    signal["modifiers"].insert(0, _modifier(SIGNAL_STRENGTH, "normfactor", None))
    if categories.variances.any():
        # Its Poisson constraint is the one that the Asimov formula assumes, unlike that of staterror.
        errors = np.sqrt(categories.variances).tolist()
        background["modifiers"].insert(0, _modifier("background_uncertainty", "shapesys", errors))
    # pyhf's default range would end below the limit on a weak signal.
    strength = {"name": SIGNAL_STRENGTH, "bounds": [[0, max(10, round(20 / (categories.significance or 1)))]]}
    return {
        "version": "1.0.0",
        "channels": [{"name": name, "samples": [signal, background]}],
        "observations": [{"name": name, "data": background["data"]}],
        "measurements": [{"name": name, "config": {"poi": SIGNAL_STRENGTH, "parameters": [strength]}}],
    }


def _sample(judged: Judged, categories: Categories, role: str) -> dict[str, Any]:
    """The backgrounds are one sample, since only their sum is sure to be positive in every category."""
    processes: tuple[Process, ...] = getattr(judged, role)

    def yields(variant: str) -> Floats:
        weights = judged.counts(processes, variant).merged(categories.bounds).weights
        return np.maximum(weights[:: -int(judged.scan.sign)], 0)

    nominal, modifiers = yields(NOMINAL), []
    for name, pair in judged.variations.varied.items() if judged.variations else ():
        varied = {direction: yields(each.variant) for direction, each in pair.items()}
        if all(np.array_equal(each, nominal) for each in varied.values()):
            continue
        mirrored = np.maximum(2 * nominal - next(iter(varied.values())), 0)
        data = {"hi_data": varied.get("up", mirrored).tolist(), "lo_data": varied.get("down", mirrored).tolist()}
        reserved = name in (SIGNAL_STRENGTH, "background_uncertainty", "lumi")
        modifiers.append(_modifier(name + "_variation" * reserved, "histosys", data))
    return {"name": role, "data": nominal.tolist(), "modifiers": modifiers}


def _modifier(name: str, kind: str, data: object) -> dict[str, Any]:
    return {"name": name, "type": kind, "data": data}
