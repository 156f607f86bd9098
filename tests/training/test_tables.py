import gzip

import numpy as np
import pytest

from demur.errors import InvalidInput
from demur_training.tables.features import learn_features
from demur_training.tables.labels import classes_in
from demur_training.tables.numbers import read_numbers
from demur_training.tables.reading import read_table
from demur_training.tables.table import ReadOptions

PLAIN = "amount,town,label\n1234.5,Zürich,NA\n-0.25,Köln,?\n,Besançon,NA\n"


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ["label"], ReadOptions(**options))

    return run


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        PLAIN.replace("1234.5", '"1,234.5"').replace("-", "−"),
        PLAIN.replace("\n,", "\nN/A,"),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", "\n\n,,\n"),
        PLAIN.replace("ü", "u\u0308"),
        "Claims, by town\n\n" + PLAIN,
        PLAIN.replace("label", "Label"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        PLAIN.replace("amount", "amount ").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        gzip.compress(PLAIN.encode(), mtime=0),
    ],
    ids=lambda _: "",
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    table = read(content)
    assert list(table.cells) == ["amount", "town", "label"]
    np.testing.assert_array_equal(read_numbers(table, "amount"), [1234.5, -0.25, np.nan])
    assert table.cells["town"].to_list() == ["Zürich", "Köln", "Besançon"]
    assert table.cells["label"].to_list() == ["NA", "?", "NA"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,x ,label\n1,2,a\n", '2 columns are named "x"'),
        ("x,label\n1,a\n\n2,5,b\n", "line 4: has 3 values, but the header has 2"),
        ("x,y,label\n1,a\n", "line 2: has 2 values"),
        ('x,label\n"1,a\n2,b\n', "line 2: a quotation mark"),
        ('x,label\n"1,234",a\n5,b\n', 'line 2, column "x": "1,234" may have decimals or thousands'),
        ("x;label\n5;a\n1.234;b\n", 'line 3, column "x": "1.234" may have decimals or thousands'),
        ("x,label\n$5,a\n$6,b\n", 'expected a number, got "\\$5"'),
        ("x,label\n1e39,a\n", "fits float32"),
        (b"PK\x03\x04....", "cannot be read as an Excel workbook"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "cannot be read"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_could_be_misread_gets_a_message_with_its_place(read, content, message):
    def learn():
        table = read(content)
        learn_features(table, ["x"], np.ones(len(table), dtype=bool), {})

    with pytest.raises(InvalidInput, match=message):
        learn()


def test_a_doubtful_decimal_mark_is_settled_by_another_column_or_by_the_user(read):
    assert read_numbers(read("x;y;label\n1.234;0,5;a\n"), "x") == [1234]
    assert read_numbers(read("x;y;label\n1.234;0.5;a\n"), "x") == [1.234]
    assert read_numbers(read("x;label\n1,234;a\n", decimal_mark=","), "x") == [1.234]


@pytest.mark.parametrize(("other", "warns"), [("GOOD", True), ("good.", True), ("\uff47ood", True), ("<good", False)])
def test_labels_that_look_alike_stay_apart_with_a_warning(read, capsys, other, warns):
    assert len(classes_in(read(f"x,label\n1,good\n2,{other}\n"), "label")) == 2
    assert ("look alike" in capsys.readouterr().err) == warns


def test_another_encoding_can_be_named(read):
    assert read("x,label\n1,да\n".encode("cp1251"), encoding="cp1251").cells["label"][0] == "да"


def test_held_out_rows_shape_no_feature_and_codes_can_be_declared_categories(read):
    table = read("x,zip,area,label\n1,10,NA,a\n3,10,NA,b\n,20,?,a\n2,10,EU,a\n99,30,AS,b\n")
    x, zip_code, area = learn_features(table, ["x", "zip", "area"], np.arange(5) < 4, {"zip": "category"})
    assert (x.minimum, x.maximum, x.scaling.center, x.had_missing) == (1, 3, 2, True)
    assert (zip_code.categories, zip_code.had_rare) == (("10",), True)
    assert (area.categories, area.had_rare, area.had_missing) == (("NA",), True, True)
