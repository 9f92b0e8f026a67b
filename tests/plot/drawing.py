"""Jobs to draw, and the checks that every figure must pass."""

from itertools import combinations

import jobs
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from heppr.config import load_config
from heppr.drawing.render import laid_out
from heppr.gather import present
from heppr.store import formats
from heppr.workflow import drawing
from heppr.workflow.output import check_output


def analysis_of(configuration, max_entries=None):
    check_output(load_config(configuration), None, plots=True)
    return jobs.run(configuration, None, output=False, workers=1, max_entries=max_entries).analysis


def sheets_of(analysis):
    return present.sheets_of(analysis.job)


def check_options(config):
    check_output(config, None, plots=True)


def draw_all(analysis, folder, workers, done):
    folder.mkdir(exist_ok=True)
    formats.save(folder / formats.NAME, analysis.job.records, analysis.config.to_json())
    return drawing.draw_all(analysis.job, folder, workers, done)


def kinds_of(configuration):
    return list(present.kinds_of(load_config(configuration)))


def events(seed, shift, count=3000):
    rng = np.random.default_rng(seed)
    return {
        "x": rng.normal(shift, 1, count),
        "y": rng.normal(shift / 2, 1, count),
        "mass": rng.exponential(100, count),
        "w": rng.lognormal(0, 0.3, count),
        "u": rng.uniform(size=count),
    }


def search(**keys):
    return {
        "signal": {"name": "sig", "data": events(1, 2), "scale": 0.01},
        "background": [
            {"name": "light", "data": events(2, 0), "scale": 2},
            {"name": "charm", "data": events(3, 0.7), "scale": 0.5},
        ],
        "weight": "w",
        "discriminants": ["x", "y"],
    } | keys


def questions(**keys):
    return (
        search(
            reference="x",
            working_points=[{"name": "loose", "signal_efficiency": 0.8}],
            optimize={"categories": 3},
            split={"test": "u < 0.6", "train": "u >= 0.6"},
            versus=[{"name": "mass", "edges": [0, 50, 100, 200, 5000, 6000]}],
            variations=[
                {"name": "tilt", "up": {"w": "w * (1 + 0.1 * abs(x))"}, "down": {"w": "w / (1 + 0.1 * abs(x))"}}
            ],
        )
        | keys
    )


def crowded(**plots):
    words = "Transformer with flavour-aware attention, training"
    configuration = questions(
        discriminants=[{"name": f"d{n}", "expression": f"x + {n} * y / 3", "label": f"{words} {n}"} for n in range(8)],
        reference="d0",
        luminosity=138,
        plots={"text": "Simulation Preliminary", "energy": 13.6, "note": r"$p_T$ > 250 GeV, $|\eta|$ < 2.4"} | plots,
    )
    configuration["signal"]["label"] = r"$Z' \to t\bar{t}$ with a mass of 3 TeV and a width of 10%"
    configuration["background"][0]["label"] = "Light-flavour jets from multijet production"
    return configuration


def classes(count, label="Class {}"):
    rng = np.random.default_rng(4)
    truth = rng.integers(count, size=300 * count)
    scores = np.exp(rng.normal(size=(count, len(truth))) + 2 * (np.arange(count)[:, None] == truth))
    return {
        "data": {"truth": truth} | {f"p{n}": each for n, each in enumerate(scores / scores.sum(axis=0))},
        "classes": [
            {"name": f"c{n}", "label": label.format(n), "cut": f"truth == {n}", "score": f"p{n}"} for n in range(count)
        ],
    }


def regression(**keys):
    return {"data": events(5, 0), "target": "mass + 20", "predictions": ["mass + 20 + 5 * x", "mass + 9 * y"]} | keys


def drawn_texts(figure):
    """Draw a figure, and return each text that it drew with its box."""
    found, draw = [], Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            draw(text, renderer)
            found.append((text.get_text(), text.get_window_extent(renderer).frozen()))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        FigureCanvasAgg(figure).draw()
    return found


def flaws(figure):
    """List text that is clipped, that lies on other text, or that a line runs through."""
    texts = [(words, box.padded(-figure.dpi / 100)) for words, box in drawn_texts(figure)]
    found = [f"clipped: {a}" for a, box in texts if not all(figure.bbox.contains(*each) for each in box.corners())]
    found += [f"{a} on {b}" for (a, first), (b, second) in combinations(texts, 2) if first.overlaps(second)]
    for ax in figure.axes:
        inside = [(words, box) for words, box in texts if box.overlaps(ax.bbox)]
        found += [f"on the frame: {a}" for a, box in inside if not all(ax.bbox.contains(*c) for c in box.corners())]
        for line in ax.lines:
            path = line.get_transform().transform_path(line.get_path())
            for words, box in inside:
                joined = line.get_linestyle() != "None" and path.intersects_bbox(box, filled=False)
                if joined or box.count_contains(path.vertices):
                    found.append(f"a line on {words}")
    return found


def inspect(analysis, look=flaws):
    """Return what a function finds in the first figure of each kind."""
    found = {}
    for sheet in sheets_of(analysis):
        if sheet.kind not in found:
            with laid_out(sheet, analysis.job) as figure:
                found[sheet.kind] = look(figure)
    return found
