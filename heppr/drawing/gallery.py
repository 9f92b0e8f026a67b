"""A job's figures as files: checking their options, writing each, and saying what they lack."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.colors import is_color_like

from heppr.analysis.analysis import Job
from heppr.analysis.notices import listed
from heppr.config import Config
from heppr.drawing.catalogue import Kind, Sheet
from heppr.drawing.frame import checked
from heppr.drawing.render import render
from heppr.drawing.styles import style
from heppr.errors import ConfigError, suggest

_NAMES_SHOWN, _LETTERS_SHOWN = 5, 20


@dataclass(frozen=True)
class Drawn:
    """A figure that has been drawn: its files' stem, a plain caption, a small PNG, and its kind and subjects.

    Attributes
    ----------
    formats
        Those of its files. A figure with nothing to show has none.
    missing
        The letters that no font has.
    """

    name: str
    title: str
    image: bytes
    kind: str
    subjects: tuple[str, ...]
    formats: tuple[str, ...]
    missing: str


def check_options(config: Config, kinds: Mapping[str, Kind]) -> None:
    """Raise `ConfigError` for whatever would make a figure fail, before any entry is read."""
    plots = config.plots
    scores = {
        "binary": [discriminant.name for discriminant in config.discriminants],
        "multiclass": [sample.process for sample in config.classes],
        "regression": ["residual", "response"],
    }
    _require_known(plots.figures, [*kinds, "default", "all"], "plots.figures", "kind of figure")
    _require_known(plots.options, kinds, "plots.options", "kind of figure")
    _require_known(plots.binning, scores[config.kind], "plots.binning", "score")
    labels = {"plots.text": plots.text, "plots.note": plots.note, "parameter_label": config.parameter_label}
    if config.target_label != config.target:
        labels["target_label"] = config.target_label
    for kind, options in plots.options.items():
        where, points = f"plots.options.{kind}", [point.name for point in config.working_points]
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


def draw(sheet: Sheet, job: Job, folder: Path) -> Drawn:
    """Write a figure into a folder, in each of the configured formats."""
    rendered = render(sheet, job)
    for suffix, content in rendered.files.items():
        (folder / f"{sheet.name}.{suffix}").write_bytes(content)
    formats = tuple(rendered.files)
    return Drawn(sheet.name, sheet.title, rendered.preview, sheet.kind, sheet.subjects, formats, rendered.missing)


def shortcomings(figures: Sequence[Drawn]) -> list[str]:
    """Say which figures are empty, and which letters could not be drawn."""
    messages = []
    if empty := [figure.name for figure in figures if not figure.formats]:
        messages.append(
            f"Too few entries to draw anything in {listed(empty, _NAMES_SHOWN)}. No file is written for that."
        )
    if missing := sorted({letter for figure in figures for letter in figure.missing}):
        messages.append(f"The figures' fonts lack {''.join(missing[:_LETTERS_SHOWN])!r}. Change the label.")
    return messages
