import operator
import re
from dataclasses import replace

import numpy as np
import pytest

import heppr
from heppr.gather.answers import region_tables

PASSES = {">=": operator.ge, "<=": operator.le}


@pytest.fixture
def passing(samples, scales):
    def weights(process, discriminant, row):
        data = samples[process]
        return scales[process] * data["w"][PASSES[row["passes"]](data[discriminant], float(row["threshold"]))]

    return weights


def text_of(results, name):
    return (results.output / "tables" / name).read_text(encoding="utf-8")


def test_printed_thresholds_reproduce_their_rows(search, read_csv, passing, samples):
    rows = read_csv(search, "working_points")
    assert [row["signal"] for row in rows] == ["X"] * 7 + ["Y"] * 7
    for row in rows:
        signal, qcd, top = (passing(name, row["discriminant"], row).sum() for name in (row["signal"], "QCD", "top"))
        assert (float(row["tp"]), float(row["fp"])) == pytest.approx((signal, qcd + top))
        if top:
            assert float(row["inverse_background_efficiency[top]"]) == pytest.approx(
                0.2 * samples["top"]["w"].sum() / top
            )
        assert f"{'≥' if row['passes'] == '>=' else '≤'} {row['threshold']} " in text_of(search, "working_points.md")


@pytest.mark.parametrize("discriminant", ["a", "distance"])
def test_curves_are_a_few_hundred_real_cuts(search, read_csv, passing, discriminant):
    rows = read_csv(search, f"curves/{discriminant}_for_Y")
    assert 150 < len(rows) < 400
    assert float(rows[-1]["signal_efficiency"]) == pytest.approx(1)
    for row in rows:
        assert float(row["tp"]) == pytest.approx(passing("Y", discriminant, row).sum())


def test_yields_count_the_entries(search, read_csv, passing):
    cuts = {
        (row["signal"], row["discriminant"], row["working_point"]): row for row in read_csv(search, "working_points")
    }
    rows = read_csv(search, "yields")
    assert [row["selection"] for row in rows[:8]] == ["before the cuts"] * 4 + ["after the cuts"] * 4
    assert len(rows) == 8 + 3 * len(cuts)
    for row in rows[8:]:
        weights = passing(
            row["process"], row["discriminant"], cuts[row["signal"], row["discriminant"], row["selection"]]
        )
        assert (int(row["entries"]), float(row["yield"])) == pytest.approx((len(weights), weights.sum()))
        if weights.sum() > 0:
            assert float(row["effective_entries"]) == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
            assert float(row["negative_share"]) == pytest.approx(np.mean(weights < 0))


def test_category_cuts_reproduce_their_yields(search, read_csv, passing):
    rows = read_csv(search, "categories")
    for first, second, _, combined in zip(*[iter(rows)] * 4, strict=True):
        tight, loose = (passing(row["signal"], row["discriminant"], row).sum() for row in (first, second))
        assert (float(first["signal_yield"]), float(second["signal_yield"])) == pytest.approx((tight, loose - tight))
        assert combined["category"] == "combined"


def test_no_two_columns_have_one_name(referee):
    for path in referee.output.glob("tables/*.csv"):
        names = path.read_text(encoding="utf-8").partition("\n")[0].split(",")
        assert len(set(names)) == len(names), path.name


def test_csv_has_every_digit_of_the_json(search, read_csv):
    for row in read_csv(search, "summary"):
        auc = search["discriminants"][row["discriminant"]]["by_signal"][row["signal"]]["auc"]
        assert [float(row[key]) for key in ("auc", "auc_low", "auc_high")] == [auc["value"], auc["low"], auc["high"]]


def test_a_cut_without_background_has_a_marked_limit(search, read_csv):
    row = next(row for row in read_csv(search, "working_points") if row["working_point"] == "empty")
    assert row["inverse_background_efficiency"] == row["inverse_background_efficiency_high"] == ""
    assert row["remark"] == "low statistics"
    text = text_of(search, "working_points.md")
    limit = float(re.search(r"empty.*?> ([\d.]+)†", text)[1])
    assert 0.99 < limit / float(row["inverse_background_efficiency_low"]) <= 1
    assert "† Low statistics" in text
    assert f"B = {float(row['background_yield']):.0f} (expected yields)" in text


@pytest.mark.parametrize("job", ["search", "referee", "classes", "regression"])
def test_no_table_says_nan_or_infinity(request, job):
    for path in (request.getfixturevalue(job).output / "tables").rglob("*.*"):
        body = path.read_text(encoding="utf-8").partition("\n")[2]
        assert not re.search(r"\b(nan|inf|infty|None)\b", body), path.name


def test_each_question_has_the_numbers_of_the_json(referee, read_csv):
    b = referee["discriminants"]["b"]
    expected = {
        ("comparison", "auc_difference"): b["comparison"]["auc_difference"]["value"],
        ("overtraining", "background_p_value"): b["overtraining"]["background"]["p_value"],
        ("versus_outside", "below"): b["versus"]["pt"]["outside"]["background"]["below"],
        ("versus", "signal_efficiency"): b["versus"]["pt"]["working_points"][0]["fixed"]["signal_efficiency"][-1][
            "value"
        ],
        ("sculpting", "floor"): b["versus"]["pt"]["working_points"][0]["jensen_shannon"]["floor"],
        ("variations", "auc_shift"): b["variations"]["tilt"]["down"]["auc"]["shift"],
        ("variations_points", "yield_shift[QCD]"): b["variations"]["tilt"]["down"]["working_points"][0]["yields"][
            "QCD"
        ]["shift"],
        ("groups", "auc"): referee["groups"][0]["auc"]["value"],
    }
    assert {key: float(read_csv(referee, key[0])[-1][key[1]]) for key in expected} == pytest.approx(expected)
    assert read_csv(referee, "comparison")[0]["better"] == "nowhere"


def test_versus_has_each_background(run, search_config, samples, read_csv):
    results = run(search_config | {"versus": {"name": "pt", "edges": [30, 60, 200]}, "exports": []})
    rows = [row for row in read_csv(results, "versus") if row["discriminant"] == "a"]
    assert {row["background"] for row in rows} == {"all backgrounds", "QCD", "top"}
    row, top = next(row for row in rows if row["background"] == "top"), samples["top"]
    inside = (top["pt"] >= 30) & (top["pt"] < 60)
    expected = np.average(top["a"][inside] >= float(row["threshold"]), weights=top["w"][inside])
    assert float(row["background_efficiency"]) == pytest.approx(expected)


def test_a_comparison_without_a_test_does_not_say_nowhere(run, samples, read_csv):
    signal, background = ({"data": {key: samples[name][key][:20] for key in "ab"}} for name in ("X", "QCD"))
    results = run({"signal": signal, "background": background, "discriminants": ["a", "b"], "reference": "a"})
    assert read_csv(results, "comparison")[0]["worse"] == "too few entries"


def test_targets_beyond_the_bins_are_stated(regression):
    analysis = heppr.load(regression.output).analysis
    for each in analysis.regression.values():
        vars(each.residual)["versus_target"] = replace(each.residual.versus_target, outside=0.125)
    assert "12.5% of the weight" in region_tables(analysis)["resolution_versus_target"].notes[-1]


def test_classes_with_negative_scores_have_no_pairs(run, classes_config):
    config = classes_config([300, 200, 100])
    config["classes"] = [each | {"score": f"log({each['score']})"} for each in config["classes"]]
    assert not list(run(config).output.glob("tables/working_points*"))


def test_every_file_of_a_partial_job_says_so(referee, search):
    def saying(results):
        paths = [path for path in results.output.rglob("*.*") if path.suffix in (".csv", ".md", ".tex", ".html")]
        paths += [results.output / "workspace.json", results.output / "hepdata" / "submission.yaml"]
        return {
            bool(re.search(r"Partial results|,partial\n|_partial", path.read_text(encoding="utf-8"))) for path in paths
        }

    assert (saying(referee), saying(search)) == ({True}, {False})


def test_names_are_not_formulas_paths_or_markup(awkward, awkward_names, read_csv):
    row = read_csv(awkward, "working_points")[1]
    assert (row["signal"], row["working_point"]) == ("'=SUM(A1)", "'@5")
    assert f"inverse_background_efficiency[{awkward_names.background[2]}]" in row
    names = sorted(path.name for path in (awkward.output / "tables" / "curves").iterdir())
    assert names == ["P_P_Q_2.csv", "bold_x.csv", "p_p_q.csv"]
    text = text_of(awkward, "yields.md")
    assert r"\</script>\<img" in text
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line.startswith("|")}) == 1


def test_imbalanced_classes_do_not_lead_with_accuracy(classes, run, classes_config, read_csv):
    assert [row["metric"] for row in read_csv(classes, "summary")[:2]] == ["balanced_accuracy", "mcc"]
    assert read_csv(run(classes_config([300, 200])), "summary")[0]["metric"] == "accuracy"


def test_confusion_matrix_of_classes(classes, classes_config, read_csv):
    data = classes_config([3000, 400, 200])["data"]
    predicted = np.argmax([data["p0"], data["p1"], data["p2"]], axis=0)
    found = [[float(row[f"predicted[class{i}]"]) for i in range(3)] for row in read_csv(classes, "confusion_matrix")]
    assert found == np.histogram2d(data["label"], predicted, bins=3)[0].tolist()
    assert len(read_csv(classes, "working_points")) == 6
    assert len(list((classes.output / "tables" / "curves").iterdir())) == 9


def test_regression(regression, samples, read_csv):
    good, bad = read_csv(regression, "summary")
    assert float(good["mae"]) == pytest.approx(np.abs(5 * samples["QCD"]["a"]).mean())
    assert (good["reading"], bad["reading"]) == ("beats the mean", "no better than the mean")
    assert float(read_csv(regression, "resolution_versus_target")[-1]["response_median"]) == pytest.approx(3)


def test_output_is_the_same_each_time(search, tmp_path):
    again = heppr.load(search.output)
    again.write(tmp_path, no_plots=True)
    paths = [
        path.relative_to(tmp_path) for path in tmp_path.rglob("*.*") if path.suffix != ".root" and path.name[0] != "."
    ]
    assert len(paths) > 30
    assert [path for path in paths if (tmp_path / path).read_bytes() != (search.output / path).read_bytes()] == []
