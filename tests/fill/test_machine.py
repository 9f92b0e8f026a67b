"""The default number of workers, on a machine of 64 cores and 256 GB."""

import os
from types import SimpleNamespace

import psutil
import pytest

from heppr.fill import machine

GIGABYTE = 1 << 30


@pytest.fixture(autouse=True)
def _large_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=256 * GIGABYTE))
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_ALL_GROUPS", tmp_path)


@pytest.mark.parametrize(
    ("variables", "workers"),
    [
        ({}, 64),
        ({"SLURM_CPUS_PER_TASK": "3"}, 3),
        ({"OMP_NUM_THREADS": "1"}, 64),
        ({"_CONDOR_JOB_AD": "x", "OMP_NUM_THREADS": "1"}, 1),
        ({"SLURM_MEM_PER_NODE": "2000"}, 6),
        ({"SLURM_MEM_PER_NODE": "0"}, 64),
        ({"SLURM_MEM_PER_NODE": "100"}, 1),
        ({"SLURM_MEM_PER_CPU": "125", "SLURM_CPUS_PER_TASK": "16"}, 6),
    ],
)
def test_a_batch_slot_limits_the_workers(variables, workers):
    os.environ.update(variables)
    assert machine.default_workers() == workers


@pytest.mark.parametrize(
    ("own", "files", "workers"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": 2 * GIGABYTE, "slurm/job/step/memory.max": "max"}, 6),
        ("0::/slurm/job", {"slurm/other/memory.max": GIGABYTE, "cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        ("4:memory:/condor/slot\n3:cpu,cpuacct:/", {"memory/condor/slot/memory.limit_in_bytes": GIGABYTE}, 2),
    ],
)
def test_a_control_group_limits_the_workers(tmp_path, own, files, workers):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert machine.default_workers() == workers


def test_a_machine_with_little_free_memory_limits_the_workers(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=GIGABYTE))
    assert machine.default_workers() == 2
