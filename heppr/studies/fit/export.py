"""The files of the fitted models: workspaces for pyhf, and datacards for Combine."""

from pathlib import Path
from shutil import copy

from pydantic_core import to_json

from heppr.analysis.analysis import Job
from heppr.metrics.likelihood.prepare import Prepared
from heppr.results.fit.fits import Fit, best_fits, fits_of
from heppr.studies.fit.counts import with_counts
from heppr.studies.fit.workspace import workspace

_CARD, _SHAPES = "datacard.txt", "shapes.root"


def write_models(job: Job, folder: Path) -> None:
    """Write each model. Those of a job share their events, and so cannot be channels of one fit.

    ``workspace.json`` and ``combine/datacard.txt`` are the first signal's best. If there are several, ``workspaces/``
    and the folders of ``combine/`` have them all.
    """
    models = {fit: with_counts(job, fit) for fit in fits_of(job) if fit.is_exportable and not fit.export_misleads}
    if not models:
        return
    first = next((fit for fit in best_fits(job) if fit in models), next(iter(models)))
    if "pyhf" in job.config.exports:
        _write_workspaces(job, folder, models, first)
    if "combine" in job.config.exports:
        _write_cards(job, folder / "combine", models, first)


def _write_workspaces(job: Job, folder: Path, models: dict[Fit, Prepared], first: Fit) -> None:
    suffix = "_partial" if job.main.partial else ""
    texts = {fit: to_json(workspace(model, fit.result, fit.name + suffix), indent=1) for fit, model in models.items()}
    (folder / "workspace.json").write_bytes(texts[first] + b"\n")
    if len(fits_of(job)) > 1:
        (folder / "workspaces").mkdir()
        for fit, text in texts.items():
            (folder / "workspaces" / f"{fit.name}.json").write_bytes(text + b"\n")


def _write_cards(job: Job, folder: Path, models: dict[Fit, Prepared], first: Fit) -> None:
    from heppr.studies.fit.datacard import write_datacard

    several = len(fits_of(job)) > 1
    for fit, model in models.items():
        own = folder / fit.name if several else folder
        own.mkdir(parents=True)
        comment = f"The model of {fit.title}.\n{fit.scaling_note}\n{job.partial_note}"
        write_datacard(model, fit.result, own / _CARD, _SHAPES, comment)
    if several:
        copy(folder / first.name / _CARD, folder)
        copy(folder / first.name / _SHAPES, folder)
