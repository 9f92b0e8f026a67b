"""Jobs that would count entries twice, run out of memory, or be replotted from the wrong sums."""

import jobs
import pytest

import heppr
from heppr.config import load_config
from heppr.gather.passes import plan_of
from heppr.workflow import refusals
from heppr.workflow.run import replot


def test_a_shared_file_is_refused_if_one_cut_only_narrows_the_other(search, tmp_path):
    search["background"][1] |= {"files": str(tmp_path / "qcd" / "0.root"), "cut": "b > 0"}
    with pytest.raises(heppr.InputError, match="is in both 'qcd' and 'top'"):
        jobs.run(search, tmp_path)


def test_sums_that_only_fit_on_disk_are_refused_without_a_folder(search, monkeypatch):
    plan = plan_of(load_config(search))
    total = sum(wanted.request.size for wanted in plan.wanted.values())
    monkeypatch.setattr(refusals, "MEMORY_LIMIT", total // 2)
    refusals.check_size(plan, in_memory=False)
    with pytest.raises(heppr.ConfigError, match="or give it an output folder"):
        refusals.check_size(plan, in_memory=True)


def test_another_weight_cannot_be_replotted(search, tmp_path):
    jobs.run(search, tmp_path)
    with pytest.raises(heppr.ConfigError, match="differ in the weight"):
        replot(search | {"weight": "2 * w"}, output=tmp_path / "out")
