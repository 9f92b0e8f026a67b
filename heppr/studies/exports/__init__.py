"""Results for other programs: ``histograms.root`` and a HEPData submission."""

from importlib import import_module
from pathlib import Path

from heppr.analysis.analysis import Job
from heppr.studies.study import Study

_FORMATS = ("root", "hepdata")


class ExportsStudy(Study):
    """Each module here has the name that ``exports`` takes, and a function ``write``."""

    def write(self, job: Job, folder: Path) -> None:
        for name in _FORMATS:
            if name in job.config.exports:
                import_module(f"{__name__}.{name}").write(job, folder)
