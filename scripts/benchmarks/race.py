"""Running a row's programs in turn, and comparing their results."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.peers.jobs import OWN_TIME
from benchmarks.programs import ROOT, Accuracy, Peer, Run, measure
from benchmarks.rows import ROWS, Row

HEPPR = "heppr"
# A peer this many times slower than the fastest peer is not run again, nor is any program that took so many seconds.
FAR_BEHIND = 3
LONG = 30
# Two of heppr's results can each be off by its stated accuracy.
_BETWEEN_ROWS = Accuracy(auc=2e-5, rejection=0.01)


@dataclass
class Outcome:
    """A row's successful runs by program, heppr's results and their folder's size, and what failed or disagreed."""

    row: Row
    runs: dict[str, list[Run]] = field(default_factory=dict)
    results: dict[str, Any] = field(default_factory=dict)
    stored_megabytes: float = 0
    checked: int = 0
    faults: list[str] = field(default_factory=list)

    def seconds(self, program: str) -> float:
        """The best time."""
        return min(run.seconds for run in self.runs[program])

    def megabytes(self, program: str) -> float:
        """The highest peak of memory."""
        return max(run.megabytes for run in self.runs[program])

    def deserves_repeat(self, program: str) -> bool:
        """Whether a further run could change the row's ratio by much."""
        if program not in self.runs or self.seconds(program) > LONG:
            return False
        peers = [self.seconds(name) for name in self.runs if name != HEPPR]
        return program == HEPPR or self.seconds(program) <= FAR_BEHIND * min(peers)

    def check(self, source: str, numbers: dict[str, float], accuracy: Accuracy) -> None:
        """Compare numbers, each named by its path in results.json, with heppr's."""
        for path, theirs in numbers.items():
            ours = _look_up(self.results, path)
            relative = accuracy.rejection if path.endswith("inverse_background_efficiency") else accuracy.other
            allowed = accuracy.auc if "/auc" in path else relative * abs(theirs)
            allowed = accuracy.shift if path.endswith("/shift") else allowed
            self.checked += 1
            if ours is None or not abs(ours - theirs) <= allowed:
                self.faults.append(f"`{path}` is {ours} in heppr and {theirs} in {source}")


@dataclass
class Race:
    """The benchmark's settings, and the outcomes so far."""

    folder: Path
    scale: float
    repeat: int
    with_peers: bool
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    def prepare(self, row: Row) -> tuple[list[Path], dict[str, list[str]]]:
        """Write what a row needs, and return its files and each program's command."""
        parts = row.input.files(self.folder, self.scale)
        config = row.configuration(parts) | {"output": str(self._output(row))}
        path = Path(f"{self._output(row)}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(config, indent=2))
        files = [path for paths in parts.values() for path in paths]
        commands = {HEPPR: [sys.executable, "-m", "heppr", "run", str(path), "--no-plots", "--refill"]}
        for peer in self._peers(row):
            commands[peer.title] = [*peer.command(self.folder), row.job, *map(str, files)]
        return files, commands

    def run(self, row: Row) -> Outcome:
        """Time and check a row, and its base if it has one. A row is run only once."""
        if row.name in self.outcomes:
            return self.outcomes[row.name]
        base = self.run(ROWS[row.base]) if row.base else None
        outcome = self.outcomes[row.name] = Outcome(row)
        files, commands = self.prepare(row)
        warm_up(files, commands)
        # Taking turns spreads any drift of the machine over all programs.
        for turn in range(self.repeat):
            for program in [name for name in commands if not turn or outcome.deserves_repeat(name)]:
                run = measure(commands[program])
                if program != HEPPR and not run.error:
                    numbers = json.loads(run.output)
                    run = replace(run, seconds=numbers.pop(OWN_TIME, run.seconds), output=json.dumps(numbers))
                verdict = run.error or f"{run.seconds:.2f} s, {run.megabytes:.0f} MB"
                print(f"{row.name}: {program}: {verdict}", file=sys.stderr)
                if run.error:
                    outcome.faults.append(f"{program} failed: {run.error.strip().splitlines()[-1]}")
                else:
                    outcome.runs.setdefault(program, []).append(run)
        if HEPPR in outcome.runs:
            outcome.results = json.loads((self._output(row) / "results.json").read_text())
            outcome.stored_megabytes = sum(path.stat().st_size for path in self._output(row).rglob("*")) / 1e6
            for peer in self._peers(row):
                if peer.title in outcome.runs:
                    outcome.check(peer.title, json.loads(outcome.runs[peer.title][0].output), peer.accuracy)
            if base and base.results:
                outcome.check(f"the row {row.base}", dict(_main_numbers(base.results)), _BETWEEN_ROWS)
        return outcome

    def _output(self, row: Row) -> Path:
        return self.folder / "jobs" / (row.name if self.scale == 1 else f"{row.name}-{self.scale:g}")

    def _peers(self, row: Row) -> list[Peer]:
        peers = [peer for group in row.peers for peer in group if ROOT or not peer.needs_root]
        return peers if self.with_peers else []


def warm_up(files: list[Path], commands: dict[str, list[str]]) -> None:
    """Bring the inputs and the programs into the page cache, and have their bytecode and kernels compiled."""
    for program, command in commands.items():
        # Samples of a few thousand entries would not need all the kernels.
        measure([*command, "--max-entries", "100000"] if program == HEPPR else [*command, "--help"])
    buffer = bytearray(1 << 20)
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def _look_up(results: dict[str, Any], path: str) -> float | None:
    node: Any = results
    try:
        for key in path.split("/"):
            node = node[int(key) if isinstance(node, list) else key]
    except (LookupError, TypeError):
        return None
    return node["value"] if isinstance(node, dict) else node


def _main_numbers(results: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for name, result in results["discriminants"].items():
        yield f"discriminants/{name}/auc", result["auc"]["value"]
        for index, point in enumerate(result["working_points"]):
            key = "inverse_background_efficiency"
            yield f"discriminants/{name}/working_points/{index}/{key}", point[key]["value"]
