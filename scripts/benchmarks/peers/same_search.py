"""One search, stated for heppr and for cabinetry: fixed bins, a control region, variations and normalisations.

Both functions take the files of each process, and those of ``data`` and of the ``alternative`` of the last background.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Files = Mapping[str, Sequence[str]]

SIGNAL, BACKGROUNDS = "signal0", [f"group{index}" for index in range(4)]
SCALES = {SIGNAL: 0.0004} | dict.fromkeys(BACKGROUNDS, 0.004)
FACTORS = [f"sf_{index}" for index in range(5)]
WEIGHT = " * ".join(["weight", *FACTORS])
# Each variation multiplies one scale factor's distance from 1.
SLOPES = {"up": 6, "down": -4}
NORMALISATIONS = {"group1": (-0.06, 0.05), "group2": (-0.2, 0.2)}
FREE = "group0"
# Each region's cut, variable and edges. No entry lies beyond them, since cabinetry would drop it.
REGIONS = {
    "SR": ("pt > 70", "bdt", [-1.0, -0.6, -0.3, 0.0, 0.2, 0.4, 0.55, 0.7, 1.01]),
    "CR": ("(pt > 30) & (pt <= 70)", "pt", [30.0, 40.0, 50.0, 60.0, 70.01]),
}


def by_process(paths: Sequence[str | Path]) -> dict[str, list[str]]:
    """Give the files of the benchmark's analysis their parts in this search."""
    parts = {SIGNAL: SIGNAL, "data": "signal1", "alternative": "group4"} | {name: name for name in BACKGROUNDS}
    return {part: [str(path) for path in paths if Path(path).name.startswith(start)] for part, start in parts.items()}


def _varied(factor: str, side: str) -> str:
    return f"({SLOPES[side]} * {factor} {1 - SLOPES[side]:+})"


def for_heppr(files: Files) -> dict[str, Any]:
    """Return heppr's configuration."""
    signal, *backgrounds = ({"name": name, "files": files[name], "scale": scale} for name, scale in SCALES.items())
    backgrounds[-1]["alternatives"] = {"shower": {"up": {"files": files["alternative"]}}}
    variations: list[dict[str, Any]] = [
        {"name": factor} | {side: {factor: _varied(factor, side)} for side in SLOPES} for factor in FACTORS
    ]
    for name, sizes in NORMALISATIONS.items():
        variations.append({"name": f"{name}_rate", "samples": name, "normalisation": sizes})
    return {
        "tree": "Events",
        "weight": WEIGHT,
        "signal": signal,
        "background": backgrounds,
        "observed": {"files": files["data"], "blind": True},
        "discriminants": "bdt",
        "regions": [
            {"name": name, "cut": cut, "control": name == "CR", "fit": {"expression": variable, "edges": edges}}
            for name, (cut, variable, edges) in REGIONS.items()
        ],
        "variations": variations,
        "fit": {"free": FREE, "smooth": False},
        "exports": "pyhf",
    }


def for_cabinetry(files: Files, folder: str | Path) -> dict[str, Any]:
    """Return cabinetry's configuration, which keeps its histograms in a folder."""
    samples: list[dict[str, Any]] = [{"Name": "data", "Tree": "Events", "SamplePath": files["data"], "Data": True}]
    systematics = []
    for name, scale in SCALES.items():
        weight = f"{scale} * {WEIGHT}"
        # heppr gives the signal's statistics no parameter.
        statistics = {"DisableStaterror": name == SIGNAL}
        samples.append({"Name": name, "Tree": "Events", "SamplePath": files[name], "Weight": weight} | statistics)
        for factor in FACTORS:
            sides = {side.title(): {"Weight": weight.replace(factor, _varied(factor, side))} for side in SLOPES}
            names = {"Name": f"{factor}_{name}", "ModifierName": factor, "Samples": name}
            systematics.append(names | sides | {"Type": "NormPlusShape"})
    sides = {"Up": {"SamplePath": files["alternative"]}, "Down": {"Symmetrize": True}}
    systematics.append({"Name": "shower", "Samples": BACKGROUNDS[-1], "Type": "NormPlusShape"} | sides)
    for name, (down, up) in NORMALISATIONS.items():
        sides = {"Up": {"Normalization": up}, "Down": {"Normalization": down}}
        systematics.append({"Name": f"{name}_rate", "Samples": name, "Type": "Normalization"} | sides)
    return {
        "General": {"Measurement": "search", "POI": "mu", "InputPath": "{SamplePath}", "HistogramFolder": str(folder)},
        "Regions": [
            {"Name": name, "Filter": cut, "Variable": variable, "Binning": edges}
            for name, (cut, variable, edges) in REGIONS.items()
        ],
        "Samples": samples,
        "Systematics": systematics,
        "NormFactors": [
            {"Name": "mu", "Samples": SIGNAL, "Nominal": 1, "Bounds": [0, 50]},
            {"Name": f"norm_{FREE}", "Samples": FREE, "Nominal": 1, "Bounds": [0, 10]},
        ],
    }


def workspace_by_cabinetry(files: Files, folder: str | Path) -> dict[str, Any]:
    """Have cabinetry fill its templates, and return its workspace."""
    import cabinetry

    config = for_cabinetry(files, folder)
    cabinetry.configuration.validate(config)
    cabinetry.templates.build(config)
    cabinetry.templates.postprocess(config)
    return cabinetry.workspace.build(config)
