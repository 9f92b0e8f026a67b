"""A figure in the making: its panels, ranges, titles and legend, and the user's options for them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpec
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from pydantic import ValidationError

from heppr.columns import Floats
from heppr.config.fields import ConfigModel, Positive
from heppr.config.plots import STYLES, Energy, FigureOptions
from heppr.drawing.heading import Heading
from heppr.drawing.panel import DOMAINS, Artists, Panel, limit_style
from heppr.drawing.pen import GREY, LINE_PROPERTIES, Guide, Pen
from heppr.drawing.placement import Placement
from heppr.drawing.text import LINE_SPACING, font_size, markup, maths_fault, size_of, width_of, wrapped
from heppr.drawing.ticks import offset_of, set_ticks
from heppr.errors import ConfigError, suggest

RATIO_HEIGHT = 0.3
"""The height of a ratio panel, as a share of the main one's."""

RATIO_TO = "Ratio to "
"""How the title of a panel of ratios to a reference starts. A long one is written inside the panel."""

_OUR_NAMES = {"xlim": "x_range", "ylim": "y_range", "loc": "legend", "figsize": "size", "title": "note"}
_HINTS = {usual: f" It is called {ours!r} here." for usual, ours in _OUR_NAMES.items()}
_HINTS["bins"] = " A figure of a score's bins takes 'binning'."

Ends = tuple[float | None, float | None]
M = TypeVar("M", bound=ConfigModel)


@dataclass(frozen=True)
class Axis:
    """An axis as a figure would have it. An end that is None follows the data."""

    title: str
    ends: Ends = (None, None)
    scale: str = "linear"
    is_share: bool = False
    """Whether values above one mean nothing, so that it is not extended far for a legend."""


def validated(model: type[M], given: Any, also: Sequence[str] = ()) -> M:
    """Read options from a call as the configuration reads them. A misspelt key may `also` be meant as one of those."""
    if isinstance(given, Mapping):
        for key in given.keys() - model.keys_taken().keys():
            taken = model.keys_taken()
            hint = _HINTS.get(key) or suggest(str(key), [*taken, *also]) or f" Choose from {', '.join(taken)}."
            raise ConfigError(f"There is no option {key!r}.{hint}")
        given = {key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in given.items()}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "tuple_type":
            first["msg"] = f"Give a list of numbers, not {first['input']!r}."
        message = ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])
        raise ConfigError(message) from None


def checked(label: str, where: str = "label") -> str:
    """Return a user's label as markup, or raise `ConfigError` if its maths cannot be drawn."""
    if not isinstance(label, str):
        raise ConfigError(f"{where}: Give text, not {label!r}.")
    if fault := maths_fault(label):
        raise ConfigError(rf"{where}: The maths in '{label}' cannot be drawn: {fault}. For a dollar sign, write \$.")
    return markup(label)


def split(ax: Axes, shares: list[float], *, across: bool = False, gap: float = 0.5, share: bool = True) -> list[Axes]:
    """Divide the place of axes among them and new ones, below them or `across` to the right, `gap` font sizes apart."""
    spec, box = ax.get_subplotspec(), ax.get_position()
    if spec is None:
        spec = GridSpec(1, 1, ax.get_figure(root=True), box.x0, box.y0, box.x1, box.y1)[0]
    width, height = size_of(ax)
    gap, length = gap * rcParams["font.size"], width if across else height
    gap *= len(shares) / max(length - gap * (len(shares) - 1), gap)
    if isinstance(ax.get_figure(root=True).get_layout_engine(), ConstrainedLayoutEngine):  # type: ignore[union-attr]
        gap = 0  # that engine keeps axes apart by itself, and would take the gap for a share of the whole figure
    if across:
        grid = spec.subgridspec(1, len(shares), width_ratios=shares, wspace=gap)
    else:
        grid = spec.subgridspec(len(shares), 1, height_ratios=shares, hspace=gap)
    ax.set_subplotspec(grid[0])
    shared = {"sharey" if across else "sharex": ax if share else None}
    return [ax, *(ax.figure.add_subplot(grid[place], **shared) for place in range(1, len(shares)))]


def room_of(ax: Axes) -> Floats:
    """Return the width and height in points that axes have for themselves and their titles: their part of the grid."""
    if (spec := ax.get_subplotspec()) is None:
        return np.array(size_of(ax)) / 0.8  # the titles take about a fifth
    top, figure = spec.get_topmost_subplotspec(), ax.figure
    grid = top.get_gridspec()
    widths, heights = np.array(grid.get_width_ratios()), np.array(grid.get_height_ratios())
    shares = np.array([widths[top.colspan].sum() / widths.sum(), heights[top.rowspan].sum() / heights.sum()])
    shares *= np.divide(spec.get_position(figure).size, top.get_position(figure).size)  # type: ignore[arg-type]
    return shares * figure.bbox.size * 72 / figure.dpi


class Frame:
    """What has been drawn on some axes. It stays with them, so that a second call adds to the first."""

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self.main = Panel(ax, Artists([ax]))
        self.ratios: dict[str, Panel] = {}
        self.options = FigureOptions.model_construct()
        self.heading = Heading()
        self.entries: list[tuple[Any, str, int]] = []
        """The handle and the label of each legend entry, and the number of the call that made it."""
        self.keys: dict[str, Any] = {}
        """Legend entries that explain a kind of line or band. They come last."""
        self.notes: dict[str, bool] = {}
        """The lines of the text box, and whether each stays when remarks are switched off."""
        self.series = 0
        """How many series have been drawn, which gives the next one its look."""
        self.pen = Pen()
        self.label: Any = None
        """The call's `label`, if its function has no such argument of its own. `series.gather` takes it."""
        self.is_configured = False
        """Whether the options come from a configuration. An option that has no effect is then no error."""
        self.subjects: list[str] = []
        """For each call, the label of the one score that it shows, if its legend entries do not name that."""
        self.full_width: float | None = None
        """Set, in points, by a figure that has no room for text inside."""
        self.room = room_of(ax)
        """The room that the axes had before any ratio panels were split off."""
        self.arranged_size = size_of(ax)
        """The size that the axes had when their text was last arranged."""
        self._axes: tuple[Axis, Axis] | None = None
        self._name_ticks: Callable[[], None] | None = None
        self._offset = 0.0
        self._given: set[str] = set()
        self.added: list[Artist] = []
        """The text, and what goes with it, of the last arrangement."""
        self.legend: Legend | None = None
        self._state_left: dict[str, Any] = {}
        # Clearing the axes removes this artist, which tells the next call to start a new frame.
        self._sentinel = ax.add_artist(Artist())
        self._sentinel.set_visible(False)

    @staticmethod
    def of(ax: Axes) -> Frame | None:
        """Return the frame of axes that have been drawn on, and not cleared since."""
        frame: Frame | None = getattr(ax, "_heppr_frame", None)
        return frame if frame and frame._sentinel in ax.artists else None

    @classmethod
    def on(
        cls, ax: Axes | None, options: Mapping[str, Any], *, without: Sequence[str] = (), draws: bool = True
    ) -> Frame:
        """Start a call on some axes, by default pyplot's current ones. Earlier options stay unless replaced.

        The options are those of `FigureOptions`, but for those that it is `without`; `label`; and line properties.
        """
        for key in without:
            if options.get(key) is not None:
                raise _no_effect(key)
        own = {key: value for key, value in options.items() if key not in (*LINE_PROPERTIES, "label")}
        chosen = validated(FigureOptions, own, also=LINE_PROPERTIES)
        for key in ("x_label", "y_label", "note"):
            checked(getattr(chosen, key) or "", key)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.gca()
        if not isinstance(ax, Axes):
            raise ConfigError(f"ax: Give one set of matplotlib axes, not {type(ax).__name__}.")
        pen = Pen(line.get_color() for line in ax.lines)
        pen.take({key: value for key, value in options.items() if key in LINE_PROPERTIES})
        if (frame := cls.of(ax)) is None:
            frame = ax._heppr_frame = cls(ax)  # type: ignore[attr-defined]
        if draws and frame.full_width:
            raise ConfigError("ax: These axes hold a matrix or a summary, which leaves no room. Give new ones.")
        if chosen.size:
            ax.get_figure(root=True).set_size_inches(chosen.size)  # type: ignore[union-attr]
        given = {key: getattr(chosen, key) for key in chosen.model_fields_set}
        frame.options = frame.options.model_copy(update=frame._set_by_script() | given)
        artists = Artists([panel.ax for panel in frame.panels])
        for panel in frame.panels:
            panel.artists, panel.bands, panel.pen = artists, frame.options.bands, pen
        frame.pen, frame.label = pen, options.get("label")
        frame._given = {key for key, value in given.items() if value is not None}
        frame.subjects.append("")
        return frame

    @property
    def panels(self) -> list[Panel]:
        """All panels, from the top."""
        return [self.main, *self.ratios.values()]

    @property
    def asked_points(self) -> tuple[str, ...]:
        """The working points that this call names, unless the configuration has already checked them."""
        is_asked = "working_points" in self._given and not self.is_configured
        return (self.options.working_points or ()) if is_asked else ()

    @property
    def has_remarks(self) -> bool:
        """Whether heppr may add words of its own."""
        return self.options.remarks is not False

    def _state(self) -> dict[str, Any]:
        ax = self.ax
        x = {"x_range": ax.get_xlim(), "x_scale": ax.get_xscale(), "x_label": self.panels[-1].ax.get_xlabel()}
        return x | {"y_range": ax.get_ylim(), "y_scale": ax.get_yscale(), "y_label": ax.get_ylabel()}

    def _set_by_script(self) -> dict[str, Any]:
        """Return what a script has set on the axes since the last call, which counts as options."""
        return {key: value for key, value in self._state().items() if value != self._state_left.get(key, value)}

    def add_ratios(self, titles: list[str], caption: str = "") -> list[Panel]:
        """Return the ratio panels, which the first call splits off the axes. The first has the `caption` inside."""
        if titles and not self.ratios:
            axes = self.main.artists.axes = split(self.ax, [1, *[RATIO_HEIGHT] * len(titles)])
            for title, ax in zip(titles, axes[1:], strict=True):
                panel = self.ratios[title] = Panel(ax, self.main.artists, " ratio")
                panel.bands, panel.pen = self.options.bands, self.pen
                panel.caption = caption if ax is axes[1] else ""
                thin = 0.5 * rcParams["lines.linewidth"]
                ax.add_line(Guide([0, 1], [1, 1], color=GREY, lw=thin, zorder=1.8, transform=ax.get_yaxis_transform()))
            for ax in axes[:-1]:
                ax.tick_params(labelbottom=False)
        return list(self.ratios.values())

    def enter(self, handle: Artist | None, label: str | None) -> None:
        """Add something that was drawn to the legend."""
        if handle is not None and label:
            handle.set_label(label)
            self.entries.append((handle, label, len(self.subjects) - 1))

    def enter_style(self, label: str, **style: Any) -> None:
        """Add a line to the legend that stands for several drawn ones, such as all of one colour."""
        if label:
            self.enter(Line2D([], [], **self.pen.line(**style)), label)

    def explain(self, label: str, linestyle: Any = "none", **style: Any) -> None:
        """Say in the legend, in grey, what a kind of marker or dashes means."""
        self.keys[label] = Line2D([], [], **{"color": GREY, "linestyle": linestyle} | style)

    def prefer(self, **options: Any) -> None:
        """Set those of some options that the user has not set."""
        unset = {key: value for key, value in options.items() if getattr(self.options, key) is None}
        self.options = self.options.model_copy(update=unset)

    def explain_band(self, label: str, *, hatch: str | None = None) -> None:
        """Say in the legend what a kind of band is."""
        if self.options.bands:
            shade: dict[str, Any] = {"facecolor": "none", "edgecolor": GREY} if hatch else {"facecolor": (GREY, 0.25)}
            self.keys[label] = Patch(linewidth=0, hatch=hatch, **shade)

    def note(self, text: str, *, always: bool = False, bare: str = "") -> None:
        """Add a line to the text box. It is a remark, which can be switched off, unless it must `always` stay.

        Without remarks, `bare` takes its place: the least that tells the figure from others of its kind.
        """
        if bare and not self.has_remarks:
            text, always = bare, True
        if text:
            self.notes[text] = always or self.notes.get(text, False)

    def finish(self, x: Axis, y: Axis, name_ticks: Callable[[], None] | None = None) -> Artists:
        """Set the axes, and arrange the text. `name_ticks` puts words in place of an axis's numbers, each time."""
        self._name_ticks = name_ticks
        self._refuse_unused()
        if any(name.endswith(" limit") for name in self.main.artists.lines):
            self.explain("Lower limit", **limit_style(GREY, size=2.6))
        self._axes = (_widened(x, self._axes[0]), _widened(y, self._axes[1])) if self._axes else (x, y)
        self.arrange()
        return self.main.artists

    def finish_full(self, x_title: str, y_title: str, **style: Any) -> Artists:
        """Finish a figure that fills its axes and has set its own ticks. All text goes above the frame."""
        for along, title, chosen in (("x", x_title, self.options.x_label), ("y", y_title, self.options.y_label)):
            set_title(self.ax, along, title if chosen is None else markup(chosen), **style)
        self.full_width = size_of(self.ax)[0]
        return self.finish(Axis(""), Axis(""))

    def _refuse_unused(self) -> None:
        unused = set() if self.label is None else {"label"}
        if not self.pen.has_drawn:
            unused.update(self.pen.properties)
            if self.pen.colors:
                unused.add("color")
        if not self.is_configured and not self.ratios:
            unused |= self._given & {"ratio_range"}
        if not self.is_configured and self.full_width:
            unused |= self._given & {"x_range", "y_range", "x_scale", "y_scale", "legend"}
        if unused:
            raise _no_effect(min(unused))

    def _own_entries(self) -> list[tuple[Any, str]]:
        """Return the legend's entries. Where calls have the same words, each call's also say what they are of."""
        words: dict[int, set[str]] = {}
        for _, label, call in self.entries:
            words.setdefault(call, set()).add(label)
        if sum(map(len, words.values())) == len(set().union(*words.values())):
            return [(handle, label) for handle, label, _ in self.entries]
        subjects = [self.subjects[call] for call in words]
        named = all(subjects) and len(set(subjects)) == len(subjects)
        endings = {call: f", {self.subjects[call]}" if named else f" ({at})" for at, call in enumerate(words, 1)}
        return [(handle, label + endings[call]) for handle, label, call in self.entries]

    def _foreign_entries(self) -> list[tuple[Any, str]]:
        """Return the legend entries of what a script has drawn itself."""
        own = {id(handle) for handle, _, _ in self.entries}
        return [pair for pair in zip(*self.ax.get_legend_handles_labels(), strict=True) if id(pair[0]) not in own]

    def arrange(self, *, keep_legend: bool = False) -> None:
        """Lay out all that has been drawn so far."""
        options, panels = self.options, self.panels
        for artist in self.added:
            artist.remove()
        if self._axes and not self.full_width:
            self._set_axes(*self._axes)
        may_extend = bool(self.main.shapes) and (options.y_range or (None, None))[1] is None and not keep_legend
        placement = Placement(self.main, panels[-1].ax, may_extend=may_extend, is_full=bool(self.full_width))
        if not (self.is_configured or self.full_width):
            placement.avoid([*self.ax.texts, *filter(None, [self.ax.get_legend() if keep_legend else None])])
        notes = [markup(options.note)] if options.note else []
        notes += [note for note, always in self.notes.items() if always or self.has_remarks]
        placement.heading(self.heading, notes, self.full_width)
        if self._axes and self._axes[1].is_share:
            placement.keep_share(0.65 if self.main.cut_lines else 0.8)
        if not keep_legend and self._axes:
            entries = self._own_entries() + ([] if self.is_configured else self._foreign_entries())
            entries += [(handle, label) for label, handle in self.keys.items()]
            if options.legend == "none" and (earlier := self.ax.get_legend()):
                earlier.remove()
            self.legend = placement.legend(entries, options.legend or "auto")
        self.main.artists.legend = self.ax.get_legend()
        placement.extend()
        self.added = placement.added
        if self._axes and not self.full_width:
            for panel in panels:
                clear = (panel is not panels[-1], panel is not self.main)
                set_ticks(panel.ax.yaxis, size_of(panel.ax)[1], clear, self._offset if panel is self.main else 0)
            for panel in self.ratios.values():
                self.added += panel.mark_outside()
                if panel.caption:
                    self.added.append(_write_caption(panel))
                if not len(panel.extent("y")[0]) and self.has_remarks:
                    place: dict[str, Any] = {"transform": panel.ax.transAxes, "ha": "center", "va": "bottom"}
                    size = 0.85 * font_size("legend.fontsize")
                    self.added.append(panel.ax.text(0.5, 0.56, "Too few entries for a ratio", size=size, **place))
        if self._name_ticks:
            self._name_ticks()
        self._state_left, self.arranged_size = self._state(), size_of(self.ax)

    def rearrange(self) -> None:
        """Lay it out again, and keep what a script has changed since: ranges, titles or a legend of its own."""
        self.options = self.options.model_copy(update=self._set_by_script())
        self.arrange(keep_legend=self.ax.get_legend() not in (None, self.legend))

    def _set_axes(self, x: Axis, y: Axis) -> None:
        options, lowest = self.options, self.panels[-1].ax
        x, y = _chosen(x, options.x_label, options.x_scale), _chosen(y, options.y_label, options.y_scale)
        _set_range(self.main, "x", x, options.x_range)
        _set_range(self.main, "y", y, options.y_range)
        (x_offset, x_words), (self._offset, y_words) = offset_of(lowest.xaxis), offset_of(self.ax.yaxis)
        set_title(lowest, "x", x.title + x_words)
        set_title(self.ax, "y", y.title + y_words)
        set_ticks(lowest.xaxis, size_of(lowest)[0], offset=x_offset)
        size = 0.64 * font_size("axes.labelsize")
        for title, panel in self.ratios.items():
            if title.startswith(RATIO_TO) and width_of(panel.ax, title, size) > 1.7 * size_of(panel.ax)[1]:
                title, panel.caption = "Ratio", title
            _set_range(panel, "y", Axis(title), options.ratio_range, holding=1.0)
            if panel.caption and (options.ratio_range or (None, None))[1] is None:
                low, high = panel.ax.get_ylim()
                panel.ax.set_ylim(top=high + 0.4 * (high - low))
            set_title(panel.ax, "y", title, scale=0.8, loc="center")


def _widened(axis: Axis, earlier: Axis) -> Axis:
    """Return an axis whose ends hold those of an earlier call too."""
    lows, highs = ([end for end in ends if end is not None] for ends in zip(axis.ends, earlier.ends, strict=True))
    return replace(axis, ends=(min(lows) if len(lows) == 2 else None, max(highs) if len(highs) == 2 else None))


def _no_effect(option: str) -> ConfigError:
    return ConfigError(f"{option}: This option has no effect on this figure. Remove it.")


def _write_caption(panel: Panel) -> Artist:
    ax, size, room = panel.ax, 0.85 * font_size("legend.fontsize"), 0.9 * size_of(panel.ax)[0]
    size *= np.clip(room / width_of(ax, panel.caption, size), 0.7, 1)
    return ax.text(0.04, 0.88, wrapped(ax, panel.caption, size, room), size=size, transform=ax.transAxes, va="top")


def _chosen(axis: Axis, title: str | None, scale: str | None) -> Axis:
    return replace(axis, title=axis.title if title is None else markup(title), scale=scale or axis.scale)


def set_title(ax: Axes, along: str, title: str, *, scale: float = 1.0, **style: Any) -> None:
    """Give an axis its title, smaller and in several lines if it is longer than the axis."""
    length, size = size_of(ax)[1 if along == "y" else 0], scale * font_size("axes.labelsize")
    if title and (width := width_of(ax, title, size)) > length:
        size *= max(0.97 * length / width, 0.8)
        title = wrapped(ax, title, size, length)
    getattr(ax, f"set_{along}label")(
        title, fontsize=size, linespacing=LINE_SPACING, multialignment=style.get("loc", "right"), **style
    )


def _set_range(panel: Panel, along: str, axis: Axis, chosen: Ends | None, holding: float | None = None) -> None:
    """Set an axis's scale and ends: the user's, or else the figure's, or else those that hold the data."""
    ax = panel.ax
    if getattr(ax, f"get_{along}scale")() != axis.scale:
        getattr(ax, f"set_{along}lim")(0.1, 0.9)
        getattr(ax, f"set_{along}scale")(axis.scale, **{} if axis.scale == "linear" else {"nonpositive": "clip"})
    scale = getattr(ax, f"{along}axis").get_transform()
    values, bounds = panel.extent(along, ax.get_xlim()) if along == "y" else panel.extent(along)
    values = np.append(values, [] if holding is None else holding)
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    # One wild interval must not flatten the rest.
    typical = np.median(np.abs(bounds - (low + high) / 2)) if len(bounds) else 0
    reach = max(0.3 * (high - low), 1.5 * typical - (high - low) / 2)
    low, high = max(bounds.min(initial=low), low - reach), min(bounds.max(initial=high), high + reach)
    if axis.scale == "linear" and axis.ends[0] == 0 and (chosen or (None,))[0] is None:
        low = min(low, 0)
    margin = (0.15 if holding else 0.05) * (high - low) if high - low > 1e-12 * abs(high) else 0.1 * abs(high) or 0.5
    rise = max((shape.rise for shape in panel.shapes if along == "y"), default=0) * (high - low + 2 * margin)
    ends = list(scale.inverted().transform(np.array([low - margin, high + margin + rise])))
    if holding and values.min() >= 0:
        ends[0] = max(ends[0], 0)
    least, most = DOMAINS.get(axis.scale, DOMAINS["linear"])
    for given in (axis.ends, chosen or (None, None)):
        for side, end in enumerate(given):
            if end is not None and least < end < most:
                ends[side] = end
                if ends[0] >= ends[1]:
                    span = max(20 * margin, abs(end) / 1e3)
                    beyond = scale.transform(np.array([end], float)) + (-span if side else span)
                    ends[1 - side] = scale.inverted().transform(beyond)[0]
    getattr(ax, f"set_{along}lim")(*np.clip(ends, np.nextafter(least, 1), np.nextafter(most, 0)))


def experiment_label(
    experiment: str = "default",
    text: str | None = None,
    *,
    ax: Axes | None = None,
    energy: float | str | None = None,
    luminosity: float | None = None,
) -> Artists:
    """Label axes as an experiment does, before or after drawing on them. A legend of your own is left as it is.

    Parameters
    ----------
    experiment
        The name of a style, or of any other experiment. ``default`` shows no name.
    text
        Words beside the name, such as ``Simulation Preliminary``.
    energy, luminosity
        In TeV, or as text such as ``10.58 GeV``, and in 1/fb. Each is shown only if it is given.
    """
    name = checked(experiment, "experiment")
    name = {style.casefold(): style for style in STYLES}.get(name.casefold(), name)
    checked("" if text is None else text, "text")
    given = validated(_Conditions, {"energy": energy, "luminosity": luminosity})
    frame = Frame.on(ax, {}, draws=False)
    frame.heading = Heading(name, text, given.energy, given.luminosity)
    frame.rearrange()
    return frame.main.artists


class _Conditions(ConfigModel):
    energy: Energy | None = None
    luminosity: Positive | None = None
