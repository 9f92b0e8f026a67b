import json
import traceback
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heppr.errors import InputError
from heppr.io import InputFile, find_files, without_secrets

URLS = [
    "https://host/a.root?authz={}",
    "https://host/a.root?authz=Bearer {}",
    "https://host/a.root?v=2&access_token={}&dl=1",
    "https://host/a.root?v=2&amp;sig={}&amp;se={}",
    "https://host/a.root#id_token={}",
    "https://host/a.root?X-Amz-Date={}&X-Amz-Signature={}",
    "https://me:pw{}@host:8443/a.root",
    "https://me:pw{}@host/at@sign.root?token={}",
    "root://me:pw{}@host//a.root?xrd.wantprot=unix&authz=zteos64:{}",
    "root://proxy//root://me:pw{}@host//a.root",
    "https://host:8443?file=a.root&token=me@{}",
    "${{BASE}}/a.root?token={}",
]
TEXTS = ["{}", "Cannot reach {}: 403.", "('{}', 'b')", '{{"files": "{}"}}', "<td>{}</td>", "{0} + {0}\nand more"]
TOKENS = st.text("abcXYZ019-_.~:/+=%", max_size=12).map(lambda text: f"SECRET{text}x")


@settings(max_examples=300)
@given(url=st.sampled_from(URLS), text=st.sampled_from(TEXTS), first=TOKENS, second=TOKENS)
def test_no_token_is_left_and_none_makes_a_difference(url, text, first, second):
    clean, other = (without_secrets(text.format(url.format(token, token))) for token in (first, second))
    assert "SECRET" not in clean
    assert "host" in clean or "BASE" in clean
    assert clean == other == without_secrets(clean)
    assert clean == text.format(without_secrets(url.format(first, first)))


def test_unknown_parameters_are_hidden_but_told_apart():
    queries = ("v=SECRET1", "v=SECRET2", "SECRET3", "key=SECRET.root", "key=SECRET2.root", "")
    cleaned = {without_secrets(f"https://host/get?{query}") for query in queries}
    assert len(cleaned) == len(queries)
    assert "SECRET" not in "".join(cleaned)


@pytest.mark.parametrize(
    "text",
    [
        "x > 0 ? a : b; mail me@host.org; ${DIR}/run?.root",
        "root://host:1094//store/me@cern/a.root:Events, and https://[::1]:80/a.root.",
        "{files: https://me:${PASSWORD}@host/a.root?authz=${TOKEN}}",
        "https://${HOST}:${PORT}/a@b.root",
    ],
)
def test_text_without_a_secret_is_kept(text):
    assert without_secrets(text) == text


def test_json_stays_json():
    text = json.dumps({"a": 'see "https://h/a.root?token=SECRET"\nnext', "b": "https://h/a.root?token=SECRET\\"})
    assert json.loads(without_secrets(text)) == {"a": 'see "https://h/a.root"\nnext', "b": "https://h/a.root"}


def test_a_files_names_keep_its_tree():
    file = InputFile("https://me:SECRET@h/a.root?v=1&authz=a SECRET", "T")
    texts = [str(file), repr(file), repr(InputFile("b.root", friends=(("f", file),)))]
    assert "SECRET" not in "".join(texts)
    assert str(file).endswith(":T")
    assert without_secrets(str(file)) == str(file)


def test_secrets_from_variables(monkeypatch):
    monkeypatch.setenv("SHARE_TOKEN", "SECRET-in-path\n")
    monkeypatch.setenv("PW", "SECRET /#?@")
    monkeypatch.delenv("ABSENT", raising=False)
    (file,) = find_files(["https://me:${PW}@h/s/${SHARE_TOKEN}/a.root"], Path(), None)
    assert file.path == "https://me:SECRET%20%2F%23%3F%40@h/s/SECRET-in-path/a.root"
    assert str(file) == without_secrets(file.path) == "https://h/s/${SHARE_TOKEN}/a.root"
    for pattern in ("https://h/${ABSENT}.root?token=SECRET", "https://h/a.csv:t?token=SECRET"):
        with pytest.raises(InputError) as caught:
            find_files([pattern], Path(), None)
        assert "SECRET" not in "".join(traceback.format_exception(caught.value))
