"""`evaluate` and `predict` on folders of images and on columns of paths."""

import base64
import json
import os
import re
from unicodedata import normalize

import pytest
from PIL import Image

from tests.support.cli import write_csv
from tests.support.images import BLUE, RED, encoded, saved
from tests.support.photos import write_red_or_blue

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def model(tmp_path):
    write_red_or_blue(tmp_path / "m")
    return tmp_path / "m"


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else saved(Image.new("RGB", (9, 9), content)))
    return folder


def test_a_folder_is_read_at_any_depth_without_its_strays_and_its_unreadable_files_are_listed(demur, model, tmp_path):
    images = {"red/a.PNG": RED, "red/2024/b.jpg": RED, "red/no suffix": RED, "blue/a.png": BLUE, "blue/b.png": RED}
    images["loose.png"] = RED
    strays = [".DS_Store", "red/._a.PNG", "red/Thumbs.db", "__MACOSX/red/a.png", ".cache/a.png", "blue/notes.txt"]
    broken = {"red/cut.png": saved(Image.new("RGB", (99, 99)))[:-30], "blue/phone.heic": b"\0\0\0\x18ftypheic"}
    photos = put(tmp_path / "photos", images | dict.fromkeys(strays, b"stray") | broken)
    (photos / "red" / "loop").symlink_to(photos)
    os.mkfifo(photos / "red" / "pipe.png")
    result = demur("evaluate", model, photos, "--json")
    assert (json.loads(result.out)["rows"], json.loads(result.out)["error_rate"]) == (5, 0.2)
    listed = re.findall(r"^  .*/photos/(\S+): ", result.err, re.MULTILINE)
    assert listed == ["blue/phone.heic", "red/cut.png", "red/pipe.png"]
    assert 'ignored 1 files that are not images: "blue/notes.txt"' in result.err
    assert 'have no label and are left out: "loose.png"' in result.err


def test_predict_names_each_file_of_a_flat_folder_and_rejects_an_unreadable_one(demur, model, tmp_path):
    photos = put(tmp_path / "new", {"1.png": BLUE, "2.png": b"", "3.png": RED})
    assert [(row["photo"], row["label"], row["reason"]) for row in demur("predict", model, photos).rows] == [
        ("1.png", "blue", ""),
        ("2.png", "", "model_error"),
        ("3.png", "red", ""),
    ]


def test_a_path_is_relative_to_its_table_however_a_system_spelt_it(demur, model, tmp_path):
    data = put(tmp_path / "data", {"in/a.png": RED, normalize("NFD", "in/é.png"): BLUE})
    inline = f"data:image/png;base64,{encoded(Image.new('RGB', (2, 2), BLUE))}"
    cells = [
        "in/a.png",
        "in\\a.png",
        "in/é.png",
        data / "in/a.png",
        inline,
        "",
        "gone.png",
        "https://example.com/a.png",
    ]
    result = demur("predict", model, write_csv(data / "rows.csv", ["id", "photo"], enumerate(cells)))
    found = [row["label"] or row["reason"] for row in result.rows]
    assert found == ["red", "red", "blue", "red", "blue", "novel_input", "model_error", "model_error"]
    assert re.search(r"line 8, .*gone.png: there is no such file\n  line 9, .* never fetches", result.err)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": b"text"}, "a folder with no images"),
        ({"train/red/a.png": RED, "test/red/a.png": RED}, '"test", "train" are not classes'),
        ({"red/a.png": b"broken"}, "none of its images can be read"),
        ({"green/a.png": RED}, 'unknown class "green"'),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(demur, model, tmp_path, files, message):
    assert message in demur("evaluate", model, put(tmp_path / "photos", files), code=2).err


def test_a_table_needs_its_label_and_a_model_with_more_features_needs_a_table(demur, tmp_path):
    write_red_or_blue(tmp_path / "m", with_text=True)
    photos = put(tmp_path / "photos", {"red/a.png": RED})
    assert 'needs a table with the columns "photo", "caption"' in demur("evaluate", tmp_path / "m", photos, code=2).err
    table = write_csv(tmp_path / "t.csv", ["photo"], [["a.png"]])
    assert "--label: is required for a table" in demur("evaluate", tmp_path / "m", table, code=2).err


def test_the_report_shows_the_most_confident_mistakes_first_with_their_images_and_texts(demur, tmp_path):
    write_red_or_blue(tmp_path / "m", with_text=True)
    put(tmp_path, {"purple.png": (100, 0, 105), "blue.png": BLUE})
    rows = [["purple.png", "a close call", "red"], ["blue.png", "right", "blue"], ["blue.png", MARKUP, "red"]]
    table = write_csv(tmp_path / "t.csv", ["photo", "caption", "y"], rows)
    demur("evaluate", tmp_path / "m", table, "--label", "y", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    sure, unsure = re.findall(r"<li>.*?</li>", page, re.DOTALL)
    assert re.search(r"line 4.*accepted.*&lt;script&gt;", sure, re.DOTALL)
    assert re.search(r"62\.25%.*line 2.*rejected.*a close call", unsure, re.DOTALL)  # the logistic of 0.5
    (tmp_path / "shown").write_bytes(base64.b64decode(re.search(r'base64,([^"]+)', sure)[1]))
    with Image.open(tmp_path / "shown") as shown:
        assert shown.getpixel((0, 0)) == BLUE
    assert "<script" not in page
