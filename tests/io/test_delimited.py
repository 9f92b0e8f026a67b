import csv
import gzip

import numpy as np
import pyarrow as pa
import pytest

from heppr.errors import BadFileError, InputError
from heppr.io import InputFile, delimited, open_input
from heppr.io.faults import blaming

PLAIN = "score,n,label\n0.5,1,s\n-1.25,2,b\n"
LONG = 3000


@pytest.fixture
def table(tmp_path, read):
    def table(text, name="a.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return {column: values.tolist() for column, values in read(tmp_path / name).items()}

    return table


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ", "),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t").replace(".", ","),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\n\n"),
        PLAIN.replace("s\n", "s\n,,\n  \n"),
        "# " + PLAIN,
        PLAIN.replace("s\n", "s,\n"),
        PLAIN.replace("s\n", "s,\n").replace("b\n", '"b",\n'),
        "score,n,label\r\n0.5,1,s\n-1.25,2,b\r",
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "|"),
        PLAIN.replace("-", "−"),
        PLAIN.replace(",", ",  ").replace("s\n", '"s", \n'),
        'score, n, label\n0.5, 1, "s"\n"","",""\n-1.25, 2, "b"\n',
        "'score','n','label'\n0.5,1,'s'\n-1.25,2,'b'\n",
        PLAIN.replace(",", " "),
        "# Scores of the 2 best models, from run 3\n# seed 42\n# " + PLAIN.replace(",", " "),
        'Scores of the best model\r\n  score   n  label\r\n    0.5   1  "s" \r\n\r\n  -1.25   2  b\r\n',
        "Scores, of the, best, model\n" + PLAIN,
        "Scores of run 2\n\n" + PLAIN,
        "Scores, of run, two\n" + PLAIN,
        "Scores,,\n,,\n" + PLAIN,
        PLAIN.replace("label\n", "label\na.u.,[GeV],-\n"),
        "Scores, of run, two\n" + PLAIN.replace("label\n", "label\npb,GeV,\n"),
        '"score","n","label"\n"0,5","1","s"\n"-1,25","2","b"\n',
    ],
)
def test_dialects(table, text):
    assert table(text) == {"score": [0.5, -1.25], "n": [1, 2], "label": ["s", "b"]}


def test_decimal_commas_in_every_column(table):
    assert table("Title\nx;y\n" + "1,5;2,25\n" * 50) == {"x": [1.5] * 50, "y": [2.25] * 50}


@pytest.mark.parametrize(("name", "style"), [("a.txt", "%.18e"), ("a.txt.gz", "%25.17g")])
def test_what_numpy_saves(tmp_path, read, name, style):
    values = np.random.default_rng(1).normal(size=(LONG, 2))
    np.savetxt(tmp_path / name, values, style, header="x y")
    assert read(tmp_path / name)["y"].tolist() == values[:, 1].tolist()


def test_spaces_within_text(table):
    assert table('x label\n1 "a  b"\n') == table("x,label\n1,a  b\n") == {"x": [1], "label": ["a  b"]}


def test_numbers_among_the_names(table):
    assert table("label,0,1\n1,0.25,0.75\n") == {"label": [1], "0": [0.25], "1": [0.75]}


def test_every_missing_column_is_named(tmp_path, read):
    (tmp_path / "a.csv").write_text(PLAIN)
    with pytest.raises(InputError, match=r"no column 'scor'. Did you mean 'score'\?\n.*'lable'. Did you mean 'label'"):
        read(tmp_path / "a.csv", ["scor", "n", "lable"])


def test_a_missing_method_is_not_blamed_on_the_file():
    with pytest.raises(InputError, match="library's version") as caught, blaming("a.csv"):
        pa.array([1]).no_such_method()
    assert not isinstance(caught.value, BadFileError)


def test_semicolons_within_text(table):
    assert table("x,tags\n" + "1.5,a;b\n" * 50) == {"x": [1.5] * 50, "tags": ["a;b"] * 50}


@pytest.mark.parametrize(("separator", "value"), [(",", "0.75"), (";", "0.75"), (";", "0,75")])
def test_fractions_after_many_integers(table, separator, value):
    text = f"w{separator}n\n" + f"1{separator}2\n" * 30_000 + f"{value}{separator}2\n"
    assert table(text)["w"][-2:] == [1, 0.75]


def test_quotes_that_come_late(table):
    assert table("n,label\n" + "1,a\n" * LONG + '2,"b,\n""c"""\n')["label"][-1] == 'b,\n"c"'


@pytest.mark.parametrize("text", ["x,n\n,1\nNA,2\nnan,3\n-inf,4\n", 'x\n""\nNA\n\nnan\n-inf\n'])
def test_missing_values_stay_as_entries(table, text):
    np.testing.assert_array_equal(table(text)["x"], [np.nan, np.nan, np.nan, -np.inf])


def test_header_alone(table):
    assert table("x,y\n") == {}


def test_name_that_looks_like_a_pattern_or_a_query(table):
    table("x\n1\n", "it's a1.csv")
    assert table("x\n2\n", "it's a[1].csv") == {"x": [2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", "line 3, is not a row"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9,10\n", "line 4, is not a row"),
        ('a,b\n1,"x\n2,y\n', "line 2, is not a row"),
        ("a,b\n" + "1,2\n" * LONG + "3", f"line {LONG + 2}, is not a row"),
        ("a,b\n" + "1,2\n" * LONG + "3,oops\n", "'oops' in the column 'b', in row 3,001"),
        ('a,b\n0.5,1\n"1,234.5",2\n', "'1,234.5' in the column 'a'"),
        ('a,b\n"1,234",1\n"5,678",2\n', "'1,234' in the column 'a'"),
        ("a;b\n0,5;1\n1.234;2\n", "'1.234' in the column 'a'"),
        ("a b\n1 2\n3 4\n5\n6 7\n", "line 4, is not a row"),
        (",label,x\ne1,s,0.5\ne2,b,oops\ne3,t,1\n", "'oops' in the column 'x'"),
        ("0,1\n3,4\n", "no header"),
        ("x\n0,5\n1,5\n", "no header"),
        ("label,x\ns,none\ns,0.5\nb,1\n", "'none' in the column 'x'"),
        ("a,b\n(0.5),1\n0.25-,2\n", r"'\(0.5\)' in the column 'a'"),
        ("a,b\nTRUE,1\n2,1\n3,1\n", "'TRUE' in the column 'a', in row 1"),
        ("a\n" + "true\n" * LONG + "2\nfalse\n", "'2' in the column 'a', in row 3,001 .* true or false"),
        ('a, b\n1, "x"\n2, "y\n', "line 3, .* never closed"),
        ('a,b\n1,x\n2,"y\n' + "3,z\n" * 600_000, "line 3, .* never closed"),
        ("a,a\n1,2\n", "'a' twice"),
        ("a,b\né,1\n".encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_nothing_is_misread_or_dropped(table, text, message):
    with pytest.raises(InputError, match=message) as caught:
        table(text)
    assert "a.csv" in str(caught.value)


def test_gzip_checksum(table):
    packed = gzip.compress(b"x\n" + b"1\n" * 100_000 + b"2\n", compresslevel=0)
    with pytest.raises(BadFileError, match="CRC"):
        table(packed.replace(b"1\n2\n", b"1\n3\n"), "a.csv.gz")


def test_reference_file(reference_data, read):
    header, *rows = csv.reader((reference_data / "higgsml_sig.csv").read_text().splitlines())
    found = read(reference_data / "higgsml_sig.csv")
    for name, cells in zip(header, zip(*rows, strict=True), strict=True):
        assert found[name].tolist() == [cell if cell.isalpha() else float(cell) for cell in cells]


def test_padded_title_above_numbers_among_the_names(table):
    assert list(table("Scores,,\nn,label,0\n1,1,0.75\n")) == ["n", "label", "0"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n3,4\n", [[1, 3], [2, 4]]),
        ("# made by hand on a Monday\n\n1 2\n3 4\n", [[1, 3], [2, 4]]),
        ("sig;0,5\nbkg;0,25\n", [["sig", "bkg"], [0.5, 0.25]]),
        ("True,0.5\nFalse,0.25\n", [[True, False], [0.5, 0.25]]),
        ("0.5\n0.25\n", [[0.5, 0.25]]),
    ],
)
def test_no_header(table, text, expected):
    assert table(text) == {f"column{index}": values for index, values in enumerate(expected)}


def test_the_numbers_that_pandas_gives_columns_are_no_data(table):
    assert table("0,1\n0.5,0.25\n") == {"0": [0.5], "1": [0.25]}
    assert table(",0\n0,7\n") == {"column0": [0], "0": [7]}


def test_names_in_another_letter_case(tmp_path, read):
    (tmp_path / "a.csv").write_text("SCORE,pt,PT,True\n1,2,3,4\n")
    found = read(tmp_path / "a.csv", ["score", "Score", "pt", "PT"])
    assert [values[0] for values in found.values()] == [1, 1, 2, 3]
    with open_input(InputFile(str(tmp_path / "a.csv"))) as reader:
        assert not reader.has("Pt")
        assert not reader.has("true")


def test_blocks_end_anywhere(table, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 37)
    text = "n,label\r\n1,a\n" + "".join(f'{n},"b,\n{n}"\r\n,\n' for n in range(40))
    assert table(text) == {"n": [1, *range(40)], "label": ["a", *(f"b,\n{n}" for n in range(40))]}
    with pytest.raises(BadFileError, match="line 123,"):
        table(text + "5\n")
