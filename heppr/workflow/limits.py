"""Refusing a job that would not fit, from its plan alone and before any of the memory is taken."""

from collections import Counter

from heppr import io
from heppr.analysis.plan import Plan
from heppr.analysis.sources import Source
from heppr.errors import ConfigError

MEMORY_LIMIT = 8 << 30
"""The most that the sums of one set of files may take while those are read; in a run without a folder, all sums."""

_STORED_BYTES_PER_INPUT_BYTE = 8


def check_size(plan: Plan, *, in_memory: bool) -> None:
    """Raise `ConfigError` past the limit."""
    sizes: Counter[Source] = Counter()
    kept = 0
    for wanted in plan.wanted.values():
        size, source = wanted.request.size, wanted.source
        sizes[source] += size
        # A fine histogram keeps only the bins that have entries.
        is_small = wanted.shapes and source.data is not None
        kept += (
            min(size, _STORED_BYTES_PER_INPUT_BYTE * io.size(io.InputFile("", data=source.data))) if is_small else size
        )
    largest = max(sizes.values(), default=0)
    mend = "divide these between configurations"
    if largest > MEMORY_LIMIT:
        raise _too_large("that are filled from one set of files", largest, mend)
    if in_memory and kept > MEMORY_LIMIT:
        raise _too_large("of this job", kept, f"{mend}, or give it an output folder")


def _too_large(which: str, size: int, mend: str) -> ConfigError:
    return ConfigError(
        f"The histograms {which} would take {size / 2**30:.0f} GB, and the limit is {MEMORY_LIMIT >> 30} GB. "
        f"There are some for each sample, score, region, variation and versus variable: {mend}."
    )
