"""The benchmark's outcomes as Markdown."""

import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import psutil
from benchmarks.programs import CORES, ROOT, root_config
from benchmarks.race import FAR_BEHIND, HEPPR, LONG, Outcome, Race

_LIBRARIES = ("heppr", "uproot", "awkward", "numpy", "boost-histogram", "scikit-learn")


def method(race: Race) -> str:
    """Describe the hardware, the versions and how the times were taken."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    versions += [f"ROOT {root_config('--version')}"] if ROOT else []
    return (
        f"{CORES} cores of {model[1] if model else platform.processor()}, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}. {', '.join(versions)}.\n"
        f"Whole processes, files in the page cache, best of {race.repeat}; a program that takes over {LONG} s, "
        f"or {FAR_BEHIND} times as long as the fastest peer, is run once.\n"
        f"ROOT files are written by {'ROOT unless the row says otherwise' if ROOT else 'uproot'}."
        + f" **The inputs have {race.scale:g} times the entries that the rows say.**"
        * (race.scale != 1)
    )


def results(outcomes: dict[str, Outcome]) -> Iterator[str]:
    """Give the tables that have rows, and then the list of faults."""
    timed = [outcome for outcome in outcomes.values() if HEPPR in outcome.runs]
    yield from _table(
        "Beside the fastest peer",
        "| Job | heppr | Memory | Stored | Fastest peer | Its time | Its memory | Speed-up | Results |\n"
        "|---|--:|--:|--:|---|--:|--:|--:|---|",
        [cells for outcome in timed for cells in _beside_peers(outcome)],
    )
    yield from _table(
        "Beside the plain job",
        "| Job | heppr | Memory | Stored | Plain job | Its memory | Ratio | Results |\n"
        "|---|--:|--:|--:|--:|--:|--:|---|",
        [_beside_base(each, base) for each in timed if (base := outcomes.get(each.row.base or "")) in timed],
    )
    yield from _table(
        "Every peer",
        "| Job | Peer | Time | Memory | heppr's speed-up |\n|---|---|--:|--:|--:|",
        [
            [each.row.title, peer, _time(each, peer), _memory(each, peer), f"{_speed_up(each, peer):.1f}x"]
            for each in timed
            for peer in sorted(each.runs.keys() - {HEPPR}, key=each.seconds)
        ],
    )
    if faults := [f"- {name}: {fault}" for name, outcome in outcomes.items() for fault in outcome.faults]:
        yield "### Faults\n\n" + "\n".join(faults)


def _table(title: str, head: str, rows: list[list[str]]) -> Iterator[str]:
    if rows:
        yield "\n".join([f"### {title}\n", head, *(f"| {' | '.join(cells)} |" for cells in rows)])


def _beside_peers(outcome: Outcome) -> Iterator[list[str]]:
    for group in outcome.row.peers:
        cells = ["", "", "", ""]
        if peers := [peer.title for peer in group if peer.title in outcome.runs]:
            fastest = min(peers, key=outcome.seconds)
            cells = [fastest, _time(outcome, fastest), _memory(outcome, fastest), f"{_speed_up(outcome, fastest):.2f}x"]
        yield [*_own(outcome), *cells, _verdict(outcome)]


def _beside_base(outcome: Outcome, base: Outcome) -> list[str]:
    ratio = outcome.seconds(HEPPR) / base.seconds(HEPPR)
    return [*_own(outcome), _time(base, HEPPR), _memory(base, HEPPR), f"{ratio:.2f}x", _verdict(outcome)]


def _own(outcome: Outcome) -> list[str]:
    return [outcome.row.title, _time(outcome, HEPPR), _memory(outcome, HEPPR), f"{outcome.stored_megabytes:,.1f} MB"]


def _speed_up(outcome: Outcome, peer: str) -> float:
    return outcome.seconds(peer) / outcome.seconds(HEPPR)


def _time(outcome: Outcome, program: str) -> str:
    return f"{outcome.seconds(program):.3g} s"


def _memory(outcome: Outcome, program: str) -> str:
    return f"{outcome.megabytes(program):,.0f} MB"


def _verdict(outcome: Outcome) -> str:
    return "**see the faults**" if outcome.faults else "agree" if outcome.checked else "not checked"
