"""Results for other programs: ``histograms.root`` and a HEPData submission."""

from collections.abc import Mapping
from pathlib import Path

from heppr.analysis.analysis import Job
from heppr.report.table import Table
from heppr.studies import Study
from heppr.studies.exports import hepdata


def _write_files(job: Job, all_tables: Mapping[str, Table], folder: Path) -> None:
    if "root" in job.config.exports:
        # uproot takes long to import, and a job on other formats does without it.
        from heppr.studies.exports import root

        root.write(job, folder)
    if "hepdata" in job.config.exports:
        hepdata.write(job, all_tables, folder)


STUDY = Study(
    question="",
    is_asked=lambda config: bool({"root", "hepdata"} & set(config.exports)),
    write_files=_write_files,
)
