"""A search from its trees to its expected limit, with cabinetry's own templates and fits."""

import sys
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory

import cabinetry
from jobs import Numbers, main
from same_search import SIGNAL, by_process, workspace_by_cabinetry


def given_bins(*files: str) -> Numbers:
    """Give the significance and the five limits."""
    # Minuit prints its warnings, and the output must hold the numbers alone.
    with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        model, _ = cabinetry.model_utils.model_and_data(workspace_by_cabinetry(by_process(files), folder))
        with_signal, without = (cabinetry.model_utils.asimov_data(model, poi_value=strength) for strength in (1, 0))
        significance = cabinetry.fit.significance(model, with_signal).expected_significance
        limits = cabinetry.fit.limit(model, without).expected_limit
    yield f"fit/bdt/{SIGNAL}/asymptotic/significance", significance
    for band, limit in enumerate(limits):
        yield f"fit/bdt/{SIGNAL}/asymptotic/limit/{band}", limit


if __name__ == "__main__":
    main(given_bins)
