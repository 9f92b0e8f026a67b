"""No entry vanishes without a word."""

import jobs
import numpy as np
import pytest

import heppr
from heppr.errors import DataError


def job(folder, signal="signal", **more):
    labels = ["signal", "background"] * 50 + ["Background"] * 5
    rows = zip(labels, np.random.default_rng(0).normal(size=105), strict=True)
    (folder / "t.csv").write_text("process,x,n\n" + "".join(f"{p},{x},{n}\n" for n, (p, x) in enumerate(rows)))
    sides = {"signal": {"cut": f"process == '{signal}'"}, "background": {"cut": "process == 'background'"}}
    return {"files": str(folder / "t.csv"), "discriminants": "x", **sides, **more}


def messages(results, code):
    return [notice.message for notice in results.notices if notice.code == code]


def test_entries_in_no_class_are_counted_after_the_common_cut(tmp_path):
    results = jobs.run(job(tmp_path, cut="n < 103"), tmp_path)
    [message] = messages(results, "no_class")
    assert message.endswith("left out: 3. Among them, process is 'Background' (3).")
    assert messages(heppr.load(tmp_path / "out"), "no_class") == [message]
    assert not messages(jobs.run(job(tmp_path, cut="n < 100"), tmp_path), "no_class")


def test_entries_in_neither_side_of_a_split_are_counted(tmp_path):
    results = jobs.run(job(tmp_path, split={"test": "n < 40", "train": "n >= 60"}), tmp_path)
    assert [message.rpartition(": ")[2] for message in messages(results, "outside_split")] == ["10.", "10."]


@pytest.mark.parametrize("mistake", [{"signal": "Signal"}, {"cut": "process == 'Signal'"}])
def test_an_empty_selection_lists_the_values_that_are_there(tmp_path, mistake):
    with pytest.raises(DataError, match=r"is empty.*'Background' \(5\).*'signal' \(50\)"):
        jobs.run(job(tmp_path, **mistake), tmp_path)


def test_the_lowest_numbers_are_listed_in_their_order(tmp_path):
    sides = {"signal": {"cut": "n == 0 || n == 1"}, "background": {"cut": "n > 50"}}
    [message] = messages(jobs.run(job(tmp_path) | sides, tmp_path), "no_class")
    assert message.endswith(f"49. Among them, n is {', '.join(f'{n} (1)' for n in range(2, 10))} and others.")


@pytest.mark.parametrize("blind", [False, "x > 0"])
def test_a_table_that_also_holds_the_data(tmp_path, blind):
    config = job(tmp_path, split={"test": "n < 40", "train": "n >= 60"})
    config["observed"] = {"files": config["files"], "cut": "n >= 102", "blind": blind}
    results = jobs.run(config, tmp_path)
    assert [message.rpartition(": ")[2] for message in messages(results, "outside_split")] == ["10.", "10."]
    no_class = [message.partition("left out: ")[2] for message in messages(results, "no_class")]
    assert no_class == ([] if blind else ["2. Among them, process is 'Background' (2)."])
