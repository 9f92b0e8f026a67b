"""A search from its trees to its expected limit, with cabinetry's own templates and fits."""

from collections.abc import Sequence
from tempfile import TemporaryDirectory

import cabinetry
from jobs import Numbers, main
from same_search import SIGNAL, by_process, workspace_by_cabinetry


def given_bins(files: Sequence[str]) -> Numbers:
    """Give the significance and the five limits."""
    with TemporaryDirectory() as folder:
        model, _ = cabinetry.model_utils.model_and_data(workspace_by_cabinetry(by_process(files), folder))
    with_signal, without = (cabinetry.model_utils.asimov_data(model, poi_value=strength) for strength in (1, 0))
    yield (
        f"fit/bdt/{SIGNAL}/asymptotic/significance",
        cabinetry.fit.significance(model, with_signal).expected_significance,
    )
    for band, limit in enumerate(cabinetry.fit.limit(model, without).expected_limit):
        yield f"fit/bdt/{SIGNAL}/asymptotic/limit/{band}", limit


if __name__ == "__main__":
    main(given_bins)
