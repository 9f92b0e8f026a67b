"""Files of earlier XGBoost versions, against what those versions predicted. train_old_xgboost.py made them."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from heppr.errors import InputError
from heppr.io.models import describe, is_model, load_model

FOLDER = Path(__file__).parents[2] / "data" / "old_xgboost"
BEFORE_1_4 = ["1.0.2", "1.3.0", "1.3.1"]
BEFORE_2 = [*BEFORE_1_4, "1.4.2", "1.7.6"]


def stored_by(version):
    return json.loads(gzip.decompress((FOLDER / f"{version}.json.gz").read_bytes()))


@pytest.mark.parametrize("version", [*BEFORE_2, "2.1.4"])
def test_scores_equal_those_of_the_version_that_trained(version, tmp_path):
    stored, file = stored_by(version), tmp_path / "bdt.json"
    for name, (text, expected) in stored["models"].items():
        file.write_text(text)
        if name == "stopped_parallel" and version in BEFORE_1_4:
            document = json.loads(text)
            attributes = document["learner"]["attributes"]
            rounds = int(attributes["best_iteration"]) + 1
            with pytest.raises(InputError, match=f'add "best_ntree_limit": "{rounds}".*multiply'):
                load_model("bdt", file, inputs=["a", "b"])
            attributes["best_ntree_limit"] = str(2 * rounds)
            file.write_text(json.dumps(document))
        scores = load_model("bdt", file, inputs=["a", "b"]).predict(np.transpose(stored["rows"]))
        np.testing.assert_allclose(np.squeeze(scores), expected, atol=5e-7, err_msg=name)
        assert ("-999 means missing" in describe(file)) == (name == "missing")


@pytest.mark.parametrize("version", BEFORE_2)
def test_the_binary_format_is_named(version, tmp_path):
    (file := tmp_path / "bdt.model").write_bytes(stored_by(version)["binary"].encode("latin-1"))
    assert is_model(file)
    with pytest.raises(InputError, match=r"XGBoost's old binary format(?s:.*)save_model"):
        describe(file)
