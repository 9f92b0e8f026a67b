"""All figures of a job, drawn on all cores."""

from __future__ import annotations

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from matplotlib.colors import is_color_like

from heppr.analysis.analysis import Job
from heppr.config import Config
from heppr.errors import ConfigError, OutputError, suggest
from heppr.plot.catalogue import Kind, Sheet
from heppr.plot.frame import checked
from heppr.plot.render import render
from heppr.plot.styles import style

Rendered = tuple[dict[str, bytes], bytes, set[str]]

_inherited: tuple[list[Sheet], Job]


@dataclass(frozen=True)
class Drawn:
    """A figure that was written: its file's stem, a plain caption, and a preview."""

    name: str
    title: str
    image: bytes
    mime: str = "image/png"


def check_options(config: Config, kinds: Mapping[str, Kind]) -> None:
    """Raise `ConfigError` for whatever would make a figure fail, before any entry is read."""
    plots = config.plots
    scores = {
        "binary": [each.name for each in config.discriminants],
        "multiclass": [each.process for each in config.classes],
        "regression": ["residual", "response"],
    }
    _require_known(plots.figures, [*kinds, "default", "all"], "plots.figures", "kind of figure")
    _require_known(plots.options, kinds, "plots.options", "kind of figure")
    _require_known(plots.binning, scores[config.kind], "plots.binning", "score")
    labels = {"plots.text": plots.text, "plots.note": plots.note, "parameter_label": config.parameter_label}
    if config.target_label != config.target:
        labels["target_label"] = config.target_label
    for kind, options in plots.options.items():
        where, points = f"plots.options.{kind}", [each.name for each in config.working_points]
        for key in options.model_dump(exclude_defaults=True):
            if not kinds[kind].uses(key):
                raise ConfigError(f"{where}.{key}: This option has no effect on {kind}. Remove it.")
        _require_known(options.working_points or (), points, f"{where}.working_points", "working point")
        labels |= {f"{where}.{key}": getattr(options, key) for key in ("x_label", "y_label", "note")}
    keys: tuple[str, ...] = ("signal", "background", "classes", "samples", "discriminants", "predictions", "versus")
    keys += ("observed", "regions", "classifiers", "variables", "variations")
    for (key, position), item in config.located(*keys):
        if item.label != item.name:
            labels[f"{key}[{position}].label"] = item.label
        if (color := getattr(item, "color", None)) and not is_color_like(color):
            raise ConfigError(
                f"{key}[{position}].color: {color!r} is not a colour. Give a name, or '#rrggbb' in quotes."
            )
    with style(plots.style, rcparams=plots.rcparams):
        for where, label in labels.items():
            checked(label or "", where)


def _require_known(names: Iterable[str], known: Iterable[str], where: str, what: str) -> None:
    for name in names:
        if name not in known:
            hint = suggest(name, known) or f" Choose from {', '.join(known)}."
            raise ConfigError(f"{where}: This job has no {what} {name!r}.{hint}")


def draw_all(sheets: list[Sheet], job: Job, folder: Path, workers: int, done: Callable[[float], None]) -> list[Drawn]:
    """Write the chosen figures into a folder, and tell `done` the fraction that is finished."""
    folder.mkdir(parents=True, exist_ok=True)
    drawn = []
    missing: set[str] = set()
    with closing(_rendered(sheets, job, min(workers, len(sheets)))) as results:
        for sheet, (files, preview, letters) in zip(sheets, results, strict=True):
            missing |= letters
            for suffix, content in files.items():
                (folder / f"{sheet.name}.{suffix}").write_bytes(content)
            drawn.append(Drawn(sheet.name, sheet.title, preview))
            done(len(drawn) / len(sheets))
    if missing:
        logging.getLogger(__name__).warning(
            "The figures' fonts lack %r. Change the label.", "".join(sorted(missing))[:20]
        )
    return drawn


def _rendered(sheets: list[Sheet], job: Job, workers: int) -> Generator[Rendered]:
    # A forked worker has the libraries and the histograms for nothing. Only on Linux is that safe.
    if workers < 2 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield from (render(sheet, job) for sheet in sheets)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (sheets, job))
    try:
        with warnings.catch_warnings():
            # The workers use nothing that another thread, such as a progress bar's, could hold locked.
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            results = pool.map(_render_inherited, range(len(sheets)))
        yield from results
    except BrokenProcessPool:
        raise OutputError("A process that drew figures was killed, perhaps for memory. Try fewer workers.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(sheets: list[Sheet], job: Job) -> None:
    global _inherited
    _inherited = sheets, job
    # Collecting garbage among all that was inherited would cost time, and copy its memory.
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _render_inherited(position: int) -> Rendered:
    sheets, job = _inherited
    return render(sheets[position], job)
