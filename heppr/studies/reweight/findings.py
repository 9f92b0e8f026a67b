"""What the reweighting costs."""

from collections.abc import Iterator

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Evidence, Finding, listed
from heppr.report.rounding import round_number
from heppr.report.words import label_among
from heppr.studies.reweight.results import reweighting_of


def job_findings(job: Job) -> Iterator[Finding]:
    """Say what is left of each process's effective entries, and which do not get the whole shape."""
    found = reweighting_of(job)
    assert found
    others = {name: reweighted for name, reweighted in found.processes.items() if name != found.to}
    labels = {name: label_among(job.processes.simulated, name) for name in found.processes}
    target = label_among(job.processes.simulated, found.to)
    evidence = Evidence("reweight", ("reweight",), (*found.edges, "after"))
    left = [
        f"{labels[name]} {round_number(reweighted.effective_entries_after)} of "
        f"{round_number(reweighted.effective_entries_before)}"
        for name, reweighted in others.items()
    ]
    if left:
        what = f"Reweighting to {target} in {' and '.join(found.edges)}"
        yield Finding(f"{what} leaves these effective entries: {listed(left)}.", 3, evidence=evidence)
    if lacking := [
        f"{round_number(100 * reweighted.uncovered, 2)}% for {labels[name]}"
        for name, reweighted in others.items()
        if reweighted.uncovered
    ]:
        yield Finding(
            f"In reweighting, part of the spectrum of {target} has no positive weight to match it: {listed(lacking)}.",
            1,
            evidence=evidence,
        )
