"""Draw the manual's figures from the example, into docs/images. Run it after changing a figure.

With names of images as arguments, it draws only those.
"""

import sys
import tempfile
import warnings
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image
from ruamel.yaml import YAML

import heppr
from heppr.config.plots import STYLES
from heppr.example import write_example

IMAGES = Path(__file__).parents[1] / "docs" / "images"

GIVEN_BINS = {
    "optimize": None,
    "regions": [
        {"name": "SR", "cut": "nb < 2", "fit": {"edges": [-1, -0.5, 0, 0.4, 0.8, 0.9, 1]}},
        {"name": "CR", "cut": "nb == 2", "control": True, "blind": False}
        | {"fit": {"expression": "mass", "label": "Mass [GeV]", "bins": 10, "range": [1000, 3000]}},
    ],
}
CALIBRATION = {"discriminants": {"name": "nn", "label": "Network"}, "reference": None, "calibration": "equal"}
CUT_FLOW = {
    "signal": {"name": "X", "files": "data/signal.root", "cross_section": 0.0012},
    "background": {"name": "ttbar", "files": "data/ttbar.root", "cross_section": 0.15, "cut": {"b-tagged": "nb > 0"}},
    "cut": {"high pt": "pt > 300", "heavy": "mass > 1000"},
    "cutflow": True,
}
STYLE_IMAGES = {f"style_{style.lower().replace(' ', '_')}": style for style in STYLES[1:]}

# Each job: a configuration of the example, the keys that are replaced in it, and for each image the figure that it is.
JOBS: list[tuple[str, dict[str, Any], dict[str, tuple[str, ...]]]] = [
    (
        "quickstart",
        {},
        {
            **{name: (name,) for name in ("rejection", "roc", "background_rejection", "significance_improvement")},
            **{name: (name,) for name in ("precision_recall", "summary")},
            **{name: (name, "bdt") for name in ("distribution", "yields_log", "thresholds", "confusion_matrix")},
        },
    ),
    ("quickstart", CALIBRATION, {"calibration": ("calibration", "nn")}),
    ("quickstart", CUT_FLOW, {"cutflow": ("cutflow",)}),
    ("quickstart", {"variables": ["pt", "nb", "mass"]}, {"variable_ranking": ("variable_ranking",)}),
    ("search", {}, {"figure_of_merit": ("figure_of_merit", "bdt"), "logit": ("distribution", "nn")}),
    (
        "limit",
        {},
        {
            "agreement_blind": ("agreement_log", "SR", "bdt"),
            "agreement_control": ("agreement", "CR", "mass"),
            "impacts": ("impacts", "bdt"),
        },
    ),
    ("limit", GIVEN_BINS, {"fitted_bins": ("fitted_bins", "bdt")}),
    (
        "referee",
        {},
        {
            "comparison": ("comparison",),
            "mistag": ("mistag",),
            "overtraining": ("overtraining", "nn"),
            "systematics": ("systematics", "nn"),
            "versus_efficiency": ("versus_efficiency", "pt", "loose"),
            "versus_flat": ("versus_flat", "pt", "loose"),
            "sculpting": ("sculpting", "nn", "mass"),
            **dict.fromkeys(STYLE_IMAGES, ("rejection",)),
        },
    ),
    ("trainings", {}, {"group": ("significance_improvement",)}),
    (
        "tagger",
        {},
        {
            "tagger_rejection": ("rejection_by_background", "c"),
            "tagger_scan": ("scan", "c", "light", "sig 70%"),
        },
    ),
    (
        "trigger",
        {},
        {"rate": ("rate", "cone"), "rate_efficiency": ("rate_efficiency",), "turn_on": ("turn_on", "50 kHz")},
    ),
    ("multiclass", {}, {"confusion_efficiency": ("confusion_efficiency",), "class_rejection": ("rejection", "Hbb")}),
    ("regression", {}, {name: (name,) for name in ("response", "response_median", "response_resolution")}),
]


def keep(figure: Figure, image: str, dpi: int) -> None:
    """Save a figure as a small PNG file."""
    stream = BytesIO()
    figure.savefig(stream, format="png", dpi=dpi)
    with Image.open(stream) as full:
        full.convert("RGB").quantize(dither=Image.Dither.NONE).save(IMAGES / f"{image}.png", optimize=True)


def draw(name: str, keys: dict[str, Any], shown: dict[str, tuple[str, ...]]) -> None:
    """Run one of the example's configurations with some other `keys`, and keep the figures that are `shown`."""
    configuration = YAML(typ="safe").load(Path(f"{name}.yaml")) | keys
    results = heppr.run(configuration, output=False)
    for image, figure in shown.items():
        style = STYLE_IMAGES.get(image)
        if style is None:
            keep(results.figure(*figure), image, dpi=110)
        elif style == "Belle II":
            plots = configuration["plots"] | {"energy": "10.58 GeV"}
            at_belle = heppr.run(configuration | {"plots": plots}, output=False)
            keep(at_belle.figure(*figure, style=style), image, dpi=80)
        else:
            keep(results.figure(*figure, style=style), image, dpi=80)


def main(wanted: list[str]) -> None:
    """Write the `wanted` images, or all if none is named."""
    IMAGES.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", heppr.HepprWarning)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_example(Path(folder))
        for name, keys, images in JOBS:
            shown = {image: figure for image, figure in images.items() if not wanted or image in wanted}
            if shown:
                draw(name, keys, shown)


if __name__ == "__main__":
    main(sys.argv[1:])
