"""What the benchmark reads, and making each file once."""

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers.jobs import sample_names
from benchmarks.programs import ROOT


@dataclass(frozen=True)
class Input:
    """Simulated files.

    Attributes
    ----------
    model
        The function in `simulation` that gives the columns.
    entries
        The entries of one copy. With `split`, a quarter are in a signal file and the rest in a background file.
    samples
        The number of samples that share the entries equally, if they are those of an analysis.
    layout
        `tree`, `small-baskets` or `rntuple`.
    copies
        How often each file is copied. Links would not do, since heppr reads a file only once.
    distinct
        How many of those files have entries of their own.
    trained
        The name of a trained model's file, which lies beside the others.
    with_data
        Whether a fifth of the entries are in a file of data, and the rest in one of simulation.
    """

    model: str
    entries: int
    split: bool = False
    compression: str = "zlib"
    layout: str = "tree"
    ending: str = "root"
    by_root: bool = ROOT is not None
    copies: int = 1
    distinct: int = 1
    samples: int = 0
    trained: str = ""
    with_data: bool = False

    def files(self, folder: Path, scale: float) -> dict[str, list[Path]]:
        """Return the files of each part, after writing those that are missing."""
        # Fewer entries would leave too little background at the working points to compare the results.
        entries = max(round(self.entries * scale), min(self.entries, 100_000 // self.copies))
        copies, parts = min(self.copies, 10) if scale < 1 else self.copies, self._parts(entries)
        kind = [self.layout, self.compression, "root" if self.by_root else "uproot"] if self.ending == "root" else []
        folder /= "-".join([self.model, f"{self.samples}x" * bool(self.samples) + str(entries), *kind])
        folder.mkdir(parents=True, exist_ok=True)
        files = {part: [folder / f"{part}_{index}.{self.ending}" for index in range(copies)] for part in parts}
        # This process has to stay small, since its children's peak memory counts from its own.
        with ProcessPoolExecutor(1) as pool:
            for part, paths in files.items():
                for index, path in [each for each in enumerate(paths) if not each[1].exists()]:
                    with TemporaryDirectory(dir=folder) as scratch:
                        unfinished = Path(scratch, path.name)
                        if index < self.distinct:
                            print(f"Writing {path}", file=sys.stderr)
                            pool.submit(self._write, part, parts[part], unfinished, index).result()
                        else:
                            shutil.copyfile(paths[index % self.distinct], unfinished)
                        unfinished.rename(path)
            if self.trained and not (folder / self.trained).exists():
                print(f"Training {folder / self.trained}", file=sys.stderr)
                with TemporaryDirectory(dir=folder) as scratch:
                    pool.submit(_train, Path(scratch, self.trained)).result()
                    Path(scratch, self.trained).rename(folder / self.trained)
        return files

    def _parts(self, entries: int) -> dict[str, int]:
        if self.samples:
            return dict.fromkeys(sample_names(self.samples), entries // self.samples)
        if self.with_data:
            return {"simulation": entries - entries // 5, "data": entries // 5}
        return {"signal": entries // 4, "background": entries - entries // 4} if self.split else {"all": entries}

    def _write(self, part: str, entries: int, path: Path, index: int) -> None:
        from benchmarks.writers import write

        write(self, part, entries, path, index)


def _train(path: Path) -> None:
    from benchmarks.training import train

    train(path)
