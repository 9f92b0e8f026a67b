"""How many workers this machine, container or batch slot has room for."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil

_CORE_VARIABLES = ("PYTHON_CPU_COUNT", "SLURM_CPUS_PER_TASK", "NSLOTS", "PBS_NUM_PPN", "NCPUS", "LSB_DJOB_NUMPROC")
_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")

# Measured on a job with 25 branches and 40 varied weights. A process that draws takes more than a thread that reads.
_BYTES_WITHOUT_WORKERS = 400 << 20
_BYTES_OF_A_WORKER = 250 << 20


def default_workers() -> int:
    """Return a worker for each available core, or fewer if the available memory would not hold that many."""
    room = (available_memory() - _BYTES_WITHOUT_WORKERS) // _BYTES_OF_A_WORKER
    return max(min(available_cores(), room), 1)


def room_for_helpers(own_bytes: int) -> int:
    """Count the further processes that the memory holds, if each has so many bytes beside what any worker needs."""
    return max(available_memory() - _BYTES_WITHOUT_WORKERS, 0) // (_BYTES_OF_A_WORKER + own_bytes)


def available_cores() -> int:
    """Count the cores that this process may use, given its affinity, its container and its batch slot."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    limits += _numbers_in_environment(*_CORE_VARIABLES)
    if "_CONDOR_JOB_AD" in os.environ:
        # HTCondor states the slot's size in the variable that elsewhere only limits linear algebra.
        limits += _numbers_in_environment("OMP_NUM_THREADS")
    limits += [ceil(quota / period) for quota, period in _group_limits("cpu.max")]
    # Version 1 of the control groups has a file for each. A quota of -1 sets no limit.
    periods = [period for (period,) in _group_limits("cpu.cfs_period_us")]
    limits += [ceil(quota / min(periods)) for (quota,) in _group_limits("cpu.cfs_quota_us") if periods]
    return max(min(limits), 1)


def available_memory() -> int:
    """Return the bytes that this process may use, given what is free, its container and its batch slot."""
    limits = [int(psutil.virtual_memory().available)]
    for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
        limits += [limit for (limit,) in _group_limits(name)]
    megabytes = _numbers_in_environment("SLURM_MEM_PER_NODE")
    cores = _numbers_in_environment("SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK") or [1]
    megabytes += [per_core * cores[0] for per_core in _numbers_in_environment("SLURM_MEM_PER_CPU")]
    # To Slurm, 0 means all the memory of the node.
    return min(limits + [amount << 20 for amount in megabytes if amount])


def _numbers_in_environment(*names: str) -> list[int]:
    return [int(value) for name in names if (value := os.environ.get(name, "")).isdecimal()]


def _group_limits(name: str) -> Iterator[list[int]]:
    """Yield the numbers in each file of this name that limits the process. One that says ``max`` sets no limit."""
    for folder in _group_folders():
        try:
            words = (folder / name).read_text().split()
        except OSError:
            continue
        if words and all(word.isdecimal() for word in words):
            yield [int(word) for word in words]


def _group_folders() -> set[Path]:
    """Return the folders of Linux's control groups that hold this process, with their parents."""
    folders = {_ALL_GROUPS}
    with suppress(OSError, ValueError):
        for line in _OWN_GROUPS.read_text().splitlines():
            # Version 1 has a tree for each controller. Version 2 has one tree, and names no controller.
            _, controllers, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            folders |= {_ALL_GROUPS / controllers / level for level in (group, *group.parents)}
    return folders
