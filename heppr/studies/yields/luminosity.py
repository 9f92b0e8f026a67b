"""Signs that samples are normalised to the wrong luminosity."""

import re
from collections.abc import Iterator, Sequence
from math import isclose

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Notice, listed
from heppr.config import Sample
from heppr.store.processes import Process

# The LHC's years, and the names that CMS and ATLAS give to their parts and to their simulation.
_PERIOD = re.compile(
    r"((?<!\d)20(1[0-25-8]|2[2-6])|UL1[678])(?!\d)(_?((pre|post)_?)?(APV|VFP|EE|BPix))?|mc(16|2[03])[a-f]",
    re.IGNORECASE,
)
_SAME = 0.002


def luminosity_notices(job: Job) -> Iterator[Notice]:
    """Say if a luminosity seems to be counted several times, or if the processes have different ones."""
    for samples in _repeated(job.config.all_samples):
        names = listed([repr(sample.name) for sample in samples])
        yield Notice(
            "luminosity_repeated",
            f"{names} are each normalised to {samples[0].luminosity:g}/fb, and their yields add up. If they are one "
            f"process, it is counted {len(samples)} times: give each year its own `luminosity`, and put the files of "
            "one year into one sample.",
        )
    processes = [process for process in job.processes.simulated if all(one.cross_section for one in process.samples)]
    totals = {process.name: _luminosity(process) for process in processes}
    if totals and not isclose(min(totals.values()), max(totals.values()), rel_tol=_SAME):
        values = listed([f"{name} {value:g}" for name, value in totals.items()])
        yield Notice(
            "luminosities_differ", f"The processes are normalised to different luminosities, in 1/fb: {values}."
        )


def _repeated(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Find samples of one luminosity that look like the same process.

    Either their names differ only in a year, or they have the same group, cross-section and cuts.
    """
    alike: dict[tuple[object, ...], list[Sample]] = {}
    for sample in samples:
        if not sample.cross_section:
            continue
        if _PERIOD.search(sample.name):
            alike.setdefault((sample.luminosity, _PERIOD.sub("", sample.name)), []).append(sample)
        alike.setdefault((sample.luminosity, sample.process, sample.cross_section, sample.cuts), []).append(sample)
    found, named = [], set[str]()
    for members in sorted(alike.values(), key=len, reverse=True):
        names = {sample.name for sample in members}
        if len(names) > 1 and not names <= named:
            found.append(members)
            named |= names
    return found


def _luminosity(process: Process) -> float:
    """Add the luminosities of a process's years. A sample that has all of them at once adds no more."""
    *others, largest = sorted({sample.luminosity or 0.0 for sample in process.samples})
    return largest if len(others) > 1 and isclose(sum(others), largest, rel_tol=_SAME) else largest + sum(others)
