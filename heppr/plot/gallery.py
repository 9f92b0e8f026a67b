"""All figures of a job, drawn on all cores."""

from __future__ import annotations

import gc
import itertools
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
from dataclasses import replace
from pathlib import Path

from matplotlib.colors import is_color_like

from heppr.analysis.analysis import Job
from heppr.config import Config
from heppr.errors import ConfigError, OutputError, suggest
from heppr.plot.catalogue import Kind, Sheet
from heppr.plot.frame import checked
from heppr.plot.recipes import Recipes
from heppr.plot.render import Rendered, render
from heppr.plot.reuse import Drawn, Format, Manifest, announce, checksum, copy_intact
from heppr.plot.styles import style

Task = tuple[Sheet, str]
"""A figure, and the digest of the content of its files that are at hand."""

_inherited: tuple[list[Task], Job]
_count = itertools.count(1)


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


def draw_all(
    sheets: list[Sheet],
    job: Job,
    folder: Path,
    workers: int,
    done: Callable[[float], None],
    *,
    earlier: Path | None = None,
    questions: Mapping[str, str] | None = None,
) -> list[Drawn]:
    """Write the chosen figures into a folder, and tell `done` the fraction that is finished.

    Parameters
    ----------
    earlier
        The output that the folder's parent is to replace. Its figures are kept where they still hold, and a manifest
        is left for the next run.
    questions
        By kind, what to note as each figure's `question`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    before, now = Manifest.read(earlier), Manifest.of(job) if earlier else Manifest()
    names = {sheet.name for sheet in sheets}
    at_hand = {
        each.name: each
        for each in before.figures
        if earlier and each.name in names and set(each.checksums) <= set(job.config.plots.formats)
        if copy_intact(each, earlier / folder.name, folder)
    }
    recipes = Recipes(job.config, now)
    drawn = {
        sheet.name: kept
        for sheet in sheets
        if (kept := at_hand.get(sheet.name)) and kept.recipe and kept.recipe == recipes.of(sheet, kept.labels)
    }
    tasks = [(sheet, getattr(at_hand.get(sheet.name), "content", "")) for sheet in sheets if sheet.name not in drawn]
    # The store keeps only a few fine histograms at a time, so the figures of one subject are best drawn together.
    tasks.sort(key=lambda task: task[0].subjects)
    with closing(_rendered(tasks, job, min(workers, len(tasks)))) as results:
        for (sheet, _), found in zip(tasks, results, strict=True):
            if found.files is None:
                preview, checksums = at_hand[sheet.name].image, at_hand[sheet.name].checksums
            else:
                preview, checksums = found.preview, _write(found.files, sheet, job, folder)
            labels = recipes.labels_among(found.words)
            drawn[sheet.name] = Drawn(
                sheet.name, sheet.title, preview, sheet.kind, sheet.subjects, (questions or {}).get(sheet.kind, ""),
                checksums, found.content, found.missing, labels=labels, recipe=recipes.of(sheet, labels),
            )  # fmt: skip
            done(len(drawn) / len(sheets))
    figures = [replace(drawn[sheet.name], is_one_of_more=sheet.is_one_of_more) for sheet in sheets]
    if earlier:
        replace(now, figures=tuple(figures)).write(folder.parent)
    announce(figures)
    return figures


def _write(files: Mapping[Format, bytes], sheet: Sheet, job: Job, folder: Path) -> dict[Format, str]:
    """Put a figure's files in the place of any that were copied for it, and return their checksums."""
    for suffix in job.config.plots.formats:
        path = folder / f"{sheet.name}.{suffix}"
        # It may be a link to the earlier output's, which must stay as it is until all is written.
        path.unlink(missing_ok=True)
        if suffix in files:
            path.write_bytes(files[suffix])
    return {suffix: checksum(content) for suffix, content in files.items()}


def _rendered(tasks: list[Task], job: Job, workers: int) -> Generator[Rendered]:
    # A forked worker has the libraries and the histograms for nothing. Only on Linux is that safe.
    if workers < 2 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield from (render(sheet, job, known) for sheet, known in tasks)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (tasks, job))
    try:
        with warnings.catch_warnings():
            # The workers use nothing that another thread, such as a progress bar's, could hold locked.
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            results = pool.map(_render_inherited, range(len(tasks)))
        yield from results
    except BrokenProcessPool:
        raise OutputError("A process that drew figures was killed, perhaps for memory. Try fewer workers.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(tasks: list[Task], job: Job) -> None:
    global _inherited
    _inherited = tasks, job
    # Collecting garbage among all that was inherited would cost time, and copy its memory.
    gc.freeze()
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _render_inherited(position: int) -> Rendered:
    tasks, job = _inherited
    sheet, known = tasks[position]
    # One collection for each figure, in place of dozens that find all of it alive. Few need look at what is older.
    gc.collect(0 if next(_count) % 20 else 2)
    return render(sheet, job, known)
