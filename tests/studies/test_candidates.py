"""The best candidate of each event, against a loop over the rows."""

import json

import awkward as ak
import by_entry
import jobs
import numpy as np
import pytest

import heppr

ID = "run * 10000000000 + event"


def candidates(events, shift, seed):
    """Rows of events with up to five candidates, one with hundreds, and ranks that tie or are NaN."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 6, events)
    counts[events // 2] = 700
    columns = jobs.events(counts.sum(), shift, seed)
    columns["event"] = np.repeat(rng.permutation(events), counts)
    columns["run"] = np.full(counts.sum(), 2_000_000 + seed)
    columns["rank"] = np.where(rng.random(counts.sum()) < 0.1, np.nan, np.round(columns["b"], 1))
    return columns


def best_of(columns, rank, passes):
    best = {}
    for row in np.flatnonzero(passes):
        other = best.setdefault(columns["event"][row], row)
        if rank[row] > rank[other] or (np.isnan(rank[other]) and not np.isnan(rank[row])):
            best[columns["event"][row]] = row
    return np.isin(np.arange(len(rank)), list(best.values()))


@pytest.fixture(scope="module")
def rows():
    return {"signal": candidates(1500, 1, 1), "background": candidates(2000, 0, 2)}


@pytest.fixture
def job(rows, tmp_path, monkeypatch):
    monkeypatch.setattr("heppr.fill.pieces._SMALLEST_PIECE", 10_000)
    monkeypatch.setattr("heppr.fill.engine._CHUNK_ENTRIES", 257)
    samples = {
        name: {"files": jobs.write_root(tmp_path / f"{name}.root", Events=columns), "scale": 1}
        for name, columns in rows.items()
    }
    return samples | {"weight": "w", "cut": "pt > 30", "discriminants": "a", "event_id": ID, "best_candidate": "rank"}


def written(results):
    return json.loads((results.output / "results.json").read_text())


def assert_tally(found, weights):
    assert (found["entries"], found["yield"]) == (len(weights), pytest.approx(weights.sum()))


@pytest.mark.parametrize("workers", [1, 3])
def test_it_holds_across_chunks_and_workers(job, rows, tmp_path, workers):
    found = written(jobs.run(job | {"cutflow": True}, tmp_path, workers=workers))
    kept = {name: best_of(columns, columns["rank"], columns["pt"] > 30) for name, columns in rows.items()}
    for name, columns in rows.items():
        assert_tally(found["processes"][name], columns["w"][kept[name]])
        assert_tally(found["processes"][name]["before_cuts"], columns["w"])
        assert_tally(found["cutflow"][name][-1], columns["w"][kept[name]])
    expected = by_entry.pair_auc(*(rows[name][key][kept[name]] for key in ("a", "w") for name in rows))
    assert found["discriminants"]["a"]["auc"]["value"] == pytest.approx(expected, abs=1e-5)


def test_it_is_chosen_by_a_model_in_folds_before_regions_and_blinding(job, rows, tmp_path):
    data = candidates(800, 0, 3)
    job |= {
        "models": {"m": {"function": lambda matrix: np.tanh(matrix[:, 0]), "inputs": ["b"]}},
        "discriminants": [{"name": "net", "folds": {"index": "event % 2", "scores": ["m", "a"]}}],
        "best_candidate": "net",
        "regions": [{"name": "high", "cut": "pt > 60"}, {"name": "low", "cut": "pt <= 60"}],
        "observed": {"files": jobs.write_root(tmp_path / "data.root", Events=data), "blind": "net > 0.5"},
    }
    found = written(jobs.run(job, tmp_path))["regions"]["high"]
    for name, columns in (rows | {"data": data}).items():
        net = np.where(columns["event"] % 2, columns["a"], np.tanh(columns["b"]))
        kept = best_of(columns, net, columns["pt"] > 30) & (columns["pt"] > 60)
        if name == "data":
            assert found["observed"]["entries"] == np.sum(kept & (net <= 0.5))
        else:
            assert_tally(found["processes"][name], columns["w"][kept])


@pytest.mark.parametrize(("name", "text"), [("rank", "-rank"), ("pt", "pt * 0.7")])
def test_it_is_chosen_again_under_a_variation(job, rows, tmp_path, name, text):
    job |= {"variations": {"name": "shift", "up": {name: text}}, "optimize": {"categories": 1}}
    records = jobs.run(job, tmp_path).analysis.job.records
    key = next(key for key in records.stored if key[:2] == ("histogram", "signal") and key.variant.name)
    columns = rows["signal"]
    rank, pt = (-columns["rank"], columns["pt"]) if name == "rank" else (columns["rank"], columns["pt"] * 0.7)
    assert records[key]["weights"].sum() == pytest.approx(columns["w"][best_of(columns, rank, pt > 30)].sum())


def test_a_truth_label_does_not_steer_the_choice(job, rows, tmp_path):
    columns, file = rows["signal"], job["signal"]["files"]
    job |= {"signal": {"files": file, "cut": "b > 1"}, "background": {"files": file, "cut": "b <= 1"}}
    found = written(jobs.run(job, tmp_path))["processes"]
    kept = best_of(columns, columns["rank"], columns["pt"] > 30)
    assert_tally(found["signal"], columns["w"][kept & (columns["b"] > 1)])
    assert_tally(found["background"], columns["w"][kept & (columns["b"] <= 1)])


def test_objects_need_no_event_id(job, rows, tmp_path):
    del job["event_id"]
    for name, columns in rows.items():
        starts = np.flatnonzero(np.diff(columns["event"], prepend=-1))
        counts = np.append(0, np.diff(starts, append=len(columns["w"])))
        job[name] = {"data": {key: ak.unflatten(values, counts) for key, values in columns.items()}}
    found = written(jobs.run(job, tmp_path))["processes"]
    for name, columns in rows.items():
        assert_tally(found[name], columns["w"][best_of(columns, columns["rank"], columns["pt"] > 30)])


def test_another_rank_is_not_served_from_stored_sums(job, rows, tmp_path):
    jobs.run(job, tmp_path)
    assert jobs.run(job | {"working_points": []}, tmp_path).reused
    assert heppr.load(tmp_path / "out").config.best_candidate == "rank"
    del job["cut"]
    found, columns = written(jobs.run(job | {"best_candidate": "-pt"}, tmp_path)), rows["signal"]
    assert_tally(found["processes"]["signal"], columns["w"][best_of(columns, -columns["pt"], columns["pt"] > 0)])


@pytest.mark.parametrize("in_one_file", [True, False])
def test_rows_that_are_not_together_are_refused(job, rows, tmp_path, in_one_file):
    columns = rows["signal"]
    stray = {key: values[:1] for key, values in columns.items()}
    if in_one_file:
        jobs.write_root(job["signal"]["files"], Events={key: np.append(columns[key], stray[key]) for key in columns})
    else:
        job["signal"]["files"] = [job["signal"]["files"], jobs.write_root(tmp_path / "more.root", Events=stray)]
    number = int(columns["run"][0]) * 10**10 + int(columns["event"][0])
    for _ in range(2):
        with pytest.raises(heppr.DataError, match=f"rows of event {number} are not together"):
            jobs.run(job, tmp_path, workers=2)


def test_rows_need_an_event_id(job, tmp_path):
    del job["event_id"]
    with pytest.raises(heppr.ConfigError, match="Give `event_id`"):
        jobs.run(job, tmp_path)
