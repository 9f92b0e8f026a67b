"""What each sample and each process holds."""

from __future__ import annotations

from dataclasses import dataclass, field

from heppr.analysis.analysis import Analysis
from heppr.analysis.plain import INLINE
from heppr.remember import cached
from heppr.store.processes import Tally


@dataclass(frozen=True)
class SampleYield:
    """A sample after the cuts. `factor` turns its raw weights into yields."""

    tally: Tally = field(metadata=INLINE)
    process: str
    factor: float


@dataclass(frozen=True)
class ProcessYield:
    """A process after the cuts, and after its samples' own cuts alone."""

    tally: Tally = field(metadata=INLINE)
    before_cuts: Tally


@cached
def process_yields(analysis: Analysis) -> dict[str, ProcessYield]:
    """Return what each process holds in a region."""
    store = analysis.store
    return {
        process.name: ProcessYield(
            store.after_cuts(process.samples, analysis.region), store.before_cuts(process.samples)
        )
        for process in analysis.processes
    }
