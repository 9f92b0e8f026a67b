"""Time the example with its figures beside a plain mplhep script that draws the same ones, and time later runs."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Those that the plain script draws.
_FIGURES = "[default, rejection_by_background, thresholds, yields]"


def seconds(arguments: list[str | Path], folder: Path) -> float:
    """Run Python as a whole process, with compiled bytecode as after an installation."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def afresh(arguments: list[str | Path], folder: Path) -> float:
    """Time a run that finds no figure to reuse."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    return seconds(arguments, folder)


def main(scale: float) -> None:
    """Print the table. Each time is the least of three runs, or of one if `scale` is below 1."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds(["-m", "heppr", "example", "."], folder)
        quickstart = (folder / "quickstart.yaml").read_text()
        quickstart = quickstart.replace("plots: {", f"plots: {{figures: {_FIGURES}, ")
        (folder / "quickstart.yaml").write_text(quickstart)
        (folder / "restyled.yaml").write_text(quickstart.replace("plots: {", "plots: {style: CMS, "))
        run: list[str | Path] = ["-m", "heppr", "run", "quickstart.yaml", "--refill", "-o", "out"]
        plain = "Plain uproot + mplhep script"
        jobs: dict[str, list[str | Path]] = {
            plain: [Path(__file__).resolve().with_name("plain_figures.py"), ".", "plain"],
            "`heppr run`": run,
            "`heppr run -j 1`": [*run, "-j", "1"],
        }
        # The first run compiles bytecode and fills the font caches.
        seconds(run, folder)
        repeats = range(1 if scale < 1 else 3)
        rounds = [{title: afresh(job, folder) for title, job in jobs.items()} for _ in repeats]
        times = {title: min(each[title] for each in rounds) for title in jobs}
        again = [each for each in run if each != "--refill"]
        times["`heppr run` again, with nothing changed"] = min(seconds(again, folder) for _ in repeats)
        ours, theirs = ({path.name for path in (folder / each).iterdir()} for each in ("out/plots", "plain"))
        if ours != theirs:
            raise SystemExit(f"The two do not draw the same figures: {sorted(ours ^ theirs)}")
        shutil.rmtree(folder / "data")
        restyle: list[str | Path] = ["-m", "heppr", "plot", "restyled.yaml", "-o", "out"]
        times["`heppr plot` in another style, with the input files deleted"] = seconds(restyle, folder)
    print(f"| The example, with {len(ours) // 2} figures as PDF and PNG | Time | Speed-up |\n|---|---|---|")
    for title, each in times.items():
        print(f"| {title} | {each:.2f} s | {times[plain] / each:.1f}x |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="below 1, run each job once")
    main(parser.parse_args().scale)
