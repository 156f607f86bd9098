"""`demur train` on images, with the smallest real encoder."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from demur.bundle.folder import open_model
from demur_training.encoders import images
from tests.support.cli import write_csv
from tests.support.images import encoded, saved

RESNET = "microsoft/resnet-18"
SHAPES = ("circle", "cross")


def drawing(shape, seed):
    rng, image = np.random.default_rng(seed), Image.new("RGB", (80, 60), "white")
    x, y, size = rng.integers(5, 35), rng.integers(2, 15), rng.integers(30, 42)
    draw, colour = ImageDraw.Draw(image), tuple(rng.integers(0, 140, 3).tolist())
    if shape == "circle":
        draw.ellipse((x, y, x + size, y + size), fill=colour)
    else:
        draw.line((x, y, x + size, y + size), colour, 5)
        draw.line((x, y + size, x + size, y), colour, 5)
    return image


@pytest.fixture
def shapes(tmp_path):
    for shape in SHAPES:
        (tmp_path / "shapes" / shape).mkdir(parents=True)
        for seed in range(28):
            drawing(shape, seed).save(tmp_path / "shapes" / shape / f"{seed}.png")
    return tmp_path / "shapes"


def test_a_folder_gives_a_model_that_tells_new_images_apart_and_doubts_strange_ones(demur, shapes, tmp_path):
    (shapes / "circle" / "broken.jpg").write_bytes(saved(drawing("circle", 0), "JPEG")[:700])
    (shapes / "cross" / ".DS_Store").write_bytes(b"stray")
    said = demur("train", shapes, "--encoder", RESNET, "--recipe", "fast", "--out", tmp_path / "m").err
    assert ("circle/broken.jpg: the image is damaged" in said, ".DS_Store" in said) == (True, False)

    bundle = open_model(tmp_path / "m").bundle
    assert [(feature.name, feature.type) for feature in bundle.manifest.features] == [("image", "image")]
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (99, 99, 3), np.uint8))
    circle, cross = (drawing(shape, 99) for shape in SHAPES)
    sideways = encoded(cross.rotate(90, expand=True), orientation=6)
    scored = bundle.score(bundle.runtime.prepare([encoded(circle), encoded(cross), sideways, encoded(noise)]))
    assert (scored.scores.top[:2].tolist(), scored.novel.tolist()) == ([0, 1], [False, False, False, True])
    assert scored.scores.probabilities[2] == pytest.approx(scored.scores.probabilities[1], abs=1e-5)


def test_a_column_of_paths_decides_together_with_a_number(demur, shapes, tmp_path):
    def table(name, seeds):
        rows = [(shape, seed, amount + seed) for shape in SHAPES for seed in seeds for amount in (10, 900)]
        cells = [(f"shapes/{shape}/{seed}.png", n, shape if n < 500 else "large") for shape, seed, n in rows]
        return write_csv(tmp_path / name, ["photo", "amount", "y"], [*cells, ("gone.png", 5, "cross")]), cells

    data, _ = table("train.csv", range(21))
    options = ("--label", "y", "--recipe", "fast", "--out", tmp_path / "m")
    said = demur("train", data, "--image", "photo", "--encoder", RESNET, *options).err
    assert "line 86, " in said
    data, cells = table("new.csv", range(21, 24))
    assert [row["suggestion"] for row in demur("predict", tmp_path / "m", data).rows[:-1]] == [y for *_, y in cells]


def test_paths_without_the_option_and_images_without_an_encoder_get_advice(demur, shapes, tmp_path):
    rows = [(f"shapes/{shape}/{i}.png", i + 50 * k, shape) for k, shape in enumerate(SHAPES) for i in range(24)]
    options = ("--recipe", "fast", "--out", tmp_path / "m")
    table = write_csv(tmp_path / "t.csv", ["photo", "amount", "y"], rows)
    assert 'Give --image "photo"' in demur("train", table, "--label", "y", *options).err
    assert "images need an encoder" in demur("train", shapes, "--encoder", "none", *options, code=2).err


def test_images_count_as_small_only_if_nearly_all_are():
    small, large = (saved(Image.new("L", size)) for size in ((112, 28), (28, 113)))
    assert [images._are_small([None, *[small] * 19, *[large] * n]) for n in (1, 3)] == [True, False]
