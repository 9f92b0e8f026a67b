"""Draw the figures of docs/figures.md from the example, into docs/images. Run it after changing a figure."""

import tempfile
import warnings
from contextlib import chdir
from pathlib import Path
from typing import Any

from PIL import Image

import heppr
from heppr.config import load_config
from heppr.config.plots import STYLES
from heppr.example import write_example

IMAGES = Path(__file__).parents[1] / "docs" / "images"

# For each configuration: the name of an image, and the figure that it is.
SHOWN = {
    "quickstart": {
        **{name: name for name in ("rejection", "roc", "background_rejection", "significance_improvement")},
        **{name: name for name in ("precision_recall", "summary")},
        **{name: f"{name}_bdt" for name in ("distribution", "yields_log", "thresholds", "confusion_matrix")},
    },
    "search": {"figure_of_merit": "figure_of_merit_bdt", "logit": "distribution_nn"},
    "referee": {
        "comparison": "comparison",
        "overtraining": "overtraining_nn",
        "systematics": "systematics_nn",
        "versus_efficiency": "versus_efficiency_pt_loose",
        "versus_flat": "versus_flat_pt_loose",
        "sculpting": "sculpting_nn_mass",
    },
    "trainings": {"group": "significance_improvement"},
    "multiclass": {"confusion_efficiency": "confusion_efficiency", "class_rejection": "rejection_Hbb"},
    "regression": {name: name for name in ("response", "response_median", "response_resolution")},
}
GIVEN_BINS = {
    "optimize": None,
    "regions": [
        {"name": "SR", "cut": "nb < 2", "fit": {"edges": [-1, -0.5, 0, 0.4, 0.8, 0.9, 1]}},
        {"name": "CR", "cut": "nb == 2", "control": True, "blind": False}
        | {"fit": {"expression": "mass", "label": "Mass [GeV]", "bins": 10, "range": [1000, 3000]}},
    ],
}
CALIBRATION = {"discriminants": {"name": "nn", "label": "Network"}, "reference": None, "calibration": "equal"}


def draw(folder: Path, name: str, shown: dict[str, str], keys: dict[str, Any] | None = None, **plots: Any) -> None:
    """Run one of the example's configurations, perhaps with other `keys`, and keep some figures as small PNG files."""
    configuration = load_config(folder / f"{name}.yaml").to_json() | (keys or {})
    configuration["plots"] |= {"formats": ["png"], "dpi": 110} | plots
    with chdir(folder):
        output = heppr.run(configuration, output=folder / "results" / name).output
    for image, figure in shown.items():
        with Image.open(output / "plots" / f"{figure}.png") as full:
            full.quantize(dither=Image.Dither.NONE).save(IMAGES / f"{image}.png", optimize=True)


def main() -> None:
    """Write every image."""
    IMAGES.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", heppr.HepprWarning)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_example(folder)
        for name, shown in SHOWN.items():
            draw(folder, name, shown)
        draw(folder, "referee", {"mistag": "mistag"}, figures=["mistag"])
        draw(folder, "limit", {"fitted_bins": "fitted_bins_bdt"}, GIVEN_BINS, figures=["fitted_bins"])
        draw(folder, "quickstart", {"calibration": "calibration_nn"}, CALIBRATION, figures=["calibration"])
        for style in STYLES[1:]:
            energy = {"energy": "10.58 GeV"} if style == "Belle II" else {}
            draw(
                folder,
                "referee",
                {f"style_{style.lower().replace(' ', '_')}": "rejection"},
                style=style,
                figures=["rejection"],
                dpi=80,
                **energy,
            )


if __name__ == "__main__":
    main()
