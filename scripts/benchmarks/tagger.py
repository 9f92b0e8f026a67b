"""Time a tagger's study with its figures beside puma, on one file in the layout of ATLAS flavour tagging.

puma pins its dependencies, so it may have an environment of its own, whose interpreter PUMA_PYTHON names.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from benchmarks.peers.jobs import FLAT_REJECTIONS, FRACTION, FTAG_TAGGERS, PT_EDGES, SCAN_STEPS
from benchmarks.programs import measure

from heppr.example.tagger import simulate_jets

_JETS = 4_000_000
_LABEL = "HadronConeExclTruthLabelID"
_INVERSE = "inverse_background_efficiency"
_SIGMAS = 0.5
_RUN_ALL = "import heppr, sys\nif __name__ == '__main__':\n    for each in sys.argv[1:]: heppr.run(each, refill=True)"


def write_jets(path: Path, count: int) -> None:
    """Write one compound dataset, with pT in MeV."""
    branches = simulate_jets(count)
    branches |= {_LABEL: branches.pop("flavour"), "pt": 1000 * branches["pt"]}
    with h5py.File(path, "w") as file:
        file.create_dataset("jets", data=np.rec.fromarrays(branches.values(), names=list(branches)), compression="lzf")


def configurations(path: Path) -> dict[str, dict[str, Any]]:
    """Return the two jobs that draw what puma does: that of the discriminants, and that of the probabilities."""
    flavours = [
        {"name": f"{name}jets", "cut": f"{_LABEL} == {code}"} for name, code in {"b": 5, "c": 4, "u": 0}.items()
    ]
    common = {"files": str(path), "tree": "jets", "reference": FTAG_TAGGERS[-1]}
    flat = [
        {"name": name, "background": name, "background_efficiency": 1 / each} for name, each in FLAT_REJECTIONS.items()
    ]
    at_70 = dict.fromkeys(["scan", "versus_efficiency", "versus_rejection_by_background"], ("70",))
    options = {kind: {"working_points": names} for kind, names in (at_70 | {"versus_flat": [*FLAT_REJECTIONS]}).items()}
    tagging = {
        "signal": flavours[0],
        "background": flavours[1:],
        "discriminants": {
            "name": "{tagger}",
            "expression": "log({tagger}_pb / (fc * {tagger}_pc + (1 - fc) * {tagger}_pu))",
            "scan": {"name": "fc", "value": FRACTION, "range": [0.01, 0.99], "steps": SCAN_STEPS},
            "each": {"tagger": FTAG_TAGGERS},
        },
        "working_points": [{"name": "70", "signal_efficiency": 0.7}, *flat],
        "versus": {"name": "pT", "expression": "pt / 1000", "edges": PT_EDGES},
        "plots": {"formats": "png", "figures": ["taggers", "comparison", *options], "options": options},
    }
    probabilities = {
        "classes": flavours,
        "classifiers": [
            {"name": name, "scores": {f"{each}jets": f"{name}_p{each}" for each in "bcu"}} for name in FTAG_TAGGERS
        ],
        "against": "ujets",
        "plots": {"formats": "png", "figures": ["taggers", "probabilities"]},
    }
    return {"tagging": common | tagging, "probabilities": common | probabilities}


def _seconds(command: list[str]) -> tuple[float, float]:
    """Return a program's wall time, and the CPU time of all its processes."""
    if (run := measure(command)).error:
        raise SystemExit(run.error)
    return run.seconds, run.cpu_seconds


def _ours(tagger: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, float]]]]:
    """Yield heppr's estimates under the names that the peer gives its numbers."""
    for position, name in enumerate(FLAT_REJECTIONS, 1):
        yield f"scan {name}", tagger["scan"]["working_points"][0][_INVERSE][name]
        yield f"fixed {name}", tagger["by_background"][name]["versus"]["pT"]["working_points"][0]["fixed"][_INVERSE]
        yield f"flat {name}", tagger["versus"]["pT"]["working_points"][position]["flat"]["signal_efficiency"]


def _check(results: dict[str, Any], theirs: dict[str, dict[str, list[float]]]) -> str:
    """Say how far the numbers are apart, and stop if that is too far. A lower limit has no value to compare."""
    distances = [
        (abs(ours["value"] - value) / (ours["value"] - ours["low"]), f"{tagger}, {name}")
        for tagger, numbers in theirs.items()
        for name, estimates in _ours(results["discriminants"][tagger])
        for ours, value in zip(estimates, numbers[name], strict=True)
        if ours["value"] is not None
    ]
    worst, where = max(distances)
    text = f"Of {len(distances)} numbers, the furthest from puma's is {worst:.2f} standard deviations away ({where})."
    if not worst <= _SIGMAS:
        raise SystemExit(text)
    return text


def compare(folder: Path, count: int) -> None:
    """Run both in a folder, and print the table."""
    write_jets(path := folder / "jets.h5", count)
    jobs = []
    for name, config in configurations(path).items():
        jobs.append(str(job := folder / f"{name}.yaml"))
        job.write_text(json.dumps(config | {"output": str(folder / name)}))
    script = Path(__file__).with_name("peers") / "with_puma.py"
    puma = [os.environ.get("PUMA_PYTHON", sys.executable), str(script), str(path), str(folder / "puma")]
    # It would read its curves back from an earlier run.
    shutil.rmtree(folder / "puma", ignore_errors=True)
    times = {"puma": _seconds(puma), "heppr": _seconds([sys.executable, "-c", _RUN_ALL, *jobs])}
    drawn = {"puma": list(folder.glob("puma/**/*.png")), "heppr": list(folder.glob("*/plots/*.png"))}
    print(f"| Two taggers, {count:,} jets | Figures | Time | CPU time | Speed-up |\n|---|---|---|---|---|")
    for name, (wall, cpu) in times.items():
        print(f"| {name} | {len(drawn[name])} | {wall:.1f} s | {cpu:.1f} s | {times['puma'][0] / wall:.1f}x |")
    if (numbers := measure([*puma, "numbers"])).error:
        raise SystemExit(numbers.error)
    results = json.loads((folder / "tagging" / "results.json").read_text())
    print(f"\n{_check(results, json.loads(numbers.output.splitlines()[-1]))}")


def main(scale: float) -> None:
    """Print the table."""
    with tempfile.TemporaryDirectory() as name:
        compare(Path(name), int(_JETS * scale))
