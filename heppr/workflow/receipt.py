"""What a run leaves so that the next, if nothing has changed, need neither work out nor write anything."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import from_json, to_json

from heppr.analysis.notices import Notice
from heppr.config import Config
from heppr.digest import digest
from heppr.report.screen import Line
from heppr.workflow import folder
from heppr.workflow.software import CODE, libraries_digest

_NAME = ".heppr-receipt.json"


def job_digest(config: Config, inputs: str, *, plots: bool, limit: int | None) -> str:
    """Return text that changes with all that an output folder depends on. Empty if the inputs have no fingerprint.

    It is also empty if the configuration chooses fonts, since what is found for those depends on what is installed.
    """
    chooses_fonts = any(key.startswith(("font.", "mathtext.")) and key != "font.size" for key in config.plots.rcparams)
    if not inputs or (plots and chooses_fonts):
        return ""
    return digest(CODE, libraries_digest(), config.to_json(), inputs, plots, limit)


@dataclass(frozen=True)
class Receipt:
    """The `job_digest` of a run, its notices, its summary for a terminal of some width, and what its figures lack."""

    job: str
    notices: list[Notice]
    width: int
    summary: list[Line]
    shortcomings: list[str]

    def write(self, output: Path) -> None:
        """Put it among a run's files."""
        (output / _NAME).write_bytes(to_json(self))

    @classmethod
    def of(cls, output: Path, job: str) -> Receipt | None:
        """Return a folder's receipt, if it is of this job and every file there is still as it was written."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            found = from_json((output / _NAME).read_bytes())
            if job and found["job"] == job and _NAME in folder.intact(output):
                notices = [Notice(**fields) for fields in found["notices"]]
                summary = [Line(*line) for line in found["summary"]]
                return cls(job, notices, found["width"], summary, found["shortcomings"])
        return None
