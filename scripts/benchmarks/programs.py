"""The peers, and timing one process."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from time import perf_counter

import psutil

CORES = 2
ROOT = Path(found) if (found := shutil.which("root")) else None


@dataclass(frozen=True)
class Accuracy:
    """How far a result may lie from heppr's: in an AUC or a shift, and relatively in 1/ε_b and any other number."""

    auc: float = 1e-5
    shift: float = 3e-4
    rejection: float = 0.005
    other: float = 1e-5


BINNED = Accuracy(auc=1e-4, rejection=0.02)


@dataclass(frozen=True)
class Peer:
    """A program in peers/. It takes a job's name and files, and prints numbers under their paths in results.json."""

    title: str
    source: str
    accuracy: Accuracy = BINNED
    needs_root: bool = False
    libraries: tuple[str, ...] = ()

    def command(self, folder: Path) -> list[str]:
        """Return what starts it. C++ is first compiled into `folder`, which is not timed."""
        source = Path(__file__).with_name("peers") / self.source
        if source.suffix == ".py":
            return [_root_python() if self.needs_root else sys.executable, str(source)]
        binary = folder / source.stem
        if not binary.exists() or binary.stat().st_mtime < max(
            each.stat().st_mtime for each in (source, source.with_name("summary.h"))
        ):
            print(f"Compiling {source.name}", file=sys.stderr)
            compiler, flags, libraries = (shlex.split(root_config(key)) for key in ("--cxx", "--cflags", "--libs"))
            subprocess.run([*compiler, "-O2", *flags, source, "-o", binary, *libraries, *self.libraries], check=True)
        return [str(binary)]


SKLEARN = Peer("uproot + scikit-learn", "with_sklearn.py", Accuracy())
SKLEARN_WHOLE = Peer("uproot + scikit-learn, all results", "with_sklearn_whole.py", Accuracy(other=1e-3))
FTAG = Peer("uproot + atlas-ftag-tools", "with_ftag.py", Accuracy(auc=1e-4, rejection=0.01))
ITERATE = Peer("`uproot.iterate` + boost-histogram", "with_iterate.py")
BY_HAND = Peer("`uproot.iterate` + boost-histogram", "with_iterate_analysis.py")
CABINETRY = Peer("cabinetry", "with_cabinetry.py", Accuracy(other=0.02))
AWKWARD = Peer("uproot + awkward + hist", "with_awkward.py")
COLUMNAR = Peer("uproot + awkward + XGBoost + hist", "with_nano.py")
RDATAFRAME = Peer("RDataFrame from Python", "with_rdataframe.py", needs_root=True)
COMPILED = Peer("RDataFrame, compiled", "rdataframe.cxx", needs_root=True)
XGBOOST = Peer("uproot + XGBoost + scikit-learn", "with_xgboost.py", Accuracy())
PREDICTION = Peer("XGBoost's prediction alone, without reading", "prediction_alone.py")
TMVA_READER = Peer("`TMVA::Reader` in RDataFrame, compiled", "tmva_reader.cxx", needs_root=True, libraries=("-lTMVA",))


def root_config(option: str) -> str:
    """Ask ROOT how it was built."""
    return subprocess.check_output(["root-config", option], text=True).strip()


def _root_python() -> str:
    """The Python that was installed with ROOT, as conda does, or else the one of the version that it was built for."""
    name = "python" + ".".join(root_config("--python-version").split(".")[:2])
    return shutil.which(name, path=root_config("--bindir")) or name


@dataclass(frozen=True)
class Run:
    """A finished process. `error` is the end of what it wrote to stderr, if it failed."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    error: str


def measure(command: list[str]) -> Run:
    """Run a command with bytecode caching on. Its memory is the peak resident size, summed over its processes."""
    # A child's peak starts at its parent's, so the parent is a small process of its own.
    done = subprocess.run([sys.executable, __file__, *command], stdout=subprocess.PIPE, check=True)
    return Run(*json.loads(done.stdout))


def _measured(command: list[str]) -> Run:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        sums, finished = [0], Event()
        start = perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=environment)
        watcher = Thread(target=_watch, args=(psutil.Process(process.pid), sums, finished), daemon=True)
        watcher.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        finished.set()
        watcher.join()
        output.seek(0)
        errors.seek(0)
        peak = max(*sums, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
        error = f"exit code {process.returncode}: {errors.read()[-1500:]}" if process.returncode else ""
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, output.read(), error)


def _watch(process: psutil.Process, sums: list[int], finished: Event) -> None:
    """The system keeps only the peak of the largest process, so the sum over a family is sampled."""
    while not finished.wait(0.25):
        with suppress(psutil.Error):
            sums.append(sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]))


if __name__ == "__main__":
    print(json.dumps(astuple(_measured(sys.argv[1:]))))
