import base64
import random
from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from demur.bundle.images.decoding import FORMATS, for_display, pixels
from demur.bundle.images.files import LARGEST_FILE, file_of
from demur.bundle.images.resize import Resize
from demur.errors import InvalidInput
from tests.support.images import BLUE, GREEN, RED, YELLOW, png_claiming, quarters, saved

SMALL = Resize(width=16, height=16)
UPRIGHT = np.array([RED, GREEN, BLUE, YELLOW])
# How a camera stores an upright scene under each EXIF orientation.
STORED = {
    1: lambda scene: scene,
    2: np.fliplr,
    3: lambda scene: np.rot90(scene, 2),
    4: np.flipud,
    5: lambda scene: scene.swapaxes(0, 1),
    6: np.rot90,
    7: lambda scene: np.rot90(scene, 2).swapaxes(0, 1),
    8: lambda scene: np.rot90(scene, -1),
}


def corners(file):
    return pixels(file, SMALL)[[2, 2, -3, -3], [2, -3, 2, -3]].astype(int)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "JPEG"])
def test_a_photo_is_the_same_under_every_exif_orientation(kind):
    scene, crop = np.asarray(quarters()), Resize(width=16, height=16, scale_to=19)
    plain = pixels(saved(quarters()), crop).astype(int)
    for orientation, store in STORED.items():
        file = saved(Image.fromarray(store(scene)), kind, orientation, lossless=True, subsampling=0)
        assert np.abs(pixels(file, crop) - plain).max() <= (3 if kind == "JPEG" else 0), orientation


def test_damaged_exif_data_leaves_a_photo_as_it_is_stored():
    assert corners(saved(quarters(), "PNG", exif=b"Exif\0\0nonsense")) == pytest.approx(UPRIGHT)


@pytest.mark.parametrize(
    ("kind", "mode"), [*((kind, "RGB") for kind in FORMATS), ("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "RGBA")]
)
def test_colours_survive_every_format_and_mode(kind, mode):
    assert corners(saved(quarters().convert(mode), kind)) == pytest.approx(UPRIGHT, abs=5)


def test_a_palette_gives_its_colours():
    assert corners(saved(quarters().quantize(4))) == pytest.approx(UPRIGHT)


@pytest.mark.parametrize(("kind", "dtype"), [("PNG", "u1"), ("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")])
def test_grey_keeps_its_shades_at_8_and_16_bits(kind, dtype):
    shades = np.kron([[0, 64], [128, 255]], np.ones((32, 32))) * (1 if dtype == "u1" else 257)
    found = corners(saved(Image.fromarray(shades.astype(dtype)), kind))
    assert found.tolist() == [[shade] * 3 for shade in (0, 64, 128, 255)]


def test_what_is_transparent_is_white_whatever_colour_it_hides():
    hidden = [Image.new("RGBA", (8, 8), (*RED, 0)), Image.new("LA", (8, 8), (0, 0))]
    files = [*map(saved, hidden), saved(Image.new("P", (8, 8)), "GIF", transparency=0)]
    assert all((pixels(file, SMALL) == 255).all() for file in files)
    assert (pixels(saved(Image.new("RGBA", (8, 8), (0, 0, 0, 51))), SMALL) == 204).all()


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "MPO"])
def test_a_file_with_several_frames_gives_the_first(kind):
    file = saved(quarters(), kind, save_all=True, append_images=[Image.new("RGB", (96, 64))])
    assert corners(file) == pytest.approx(UPRIGHT, abs=5)


@pytest.mark.parametrize(("size", "scaled", "corner"), [((97, 61), (63, 40), (15, 4)), ((20, 55), (40, 110), (4, 39))])
def test_a_centre_crop_equals_scaling_and_then_cutting(size, scaled, corner):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))
    expected = image.resize(scaled, Image.Resampling.BICUBIC).crop((*corner, corner[0] + 32, corner[1] + 32))
    found = pixels(saved(image), Resize(width=32, height=32, scale_to=40))
    assert np.array_equal(found, expected)


def test_the_longest_and_thinnest_image_is_read():
    file = saved(Image.new("RGB", (30_000, 1), RED))
    assert (pixels(file, Resize(width=224, height=224, scale_to=256)) == RED).all()


def test_a_photo_of_50_megapixels_is_read():
    assert (pixels(saved(Image.new("L", (8160, 6144), 90), "JPEG"), SMALL) == 90).all()


def huge_tiles():
    file = saved(quarters(), "TIFF", tiffinfo={60_000: 20_000, 60_001: 20_000})  # Pillow writes no tile tags itself
    return file.replace(b"\x60\xea\x03", b"\x42\x01\x03").replace(b"\x61\xea\x03", b"\x43\x01\x03")


def many_scans():
    file = saved(quarters(), "JPEG", progressive=True)
    return file[:-2] + file[file.rindex(b"\xff\xda") : -2] * 200 + file[-2:]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not a JPEG, PNG"),
        (lambda: saved(quarters(), "EPS"), "not a JPEG, PNG"),
        (lambda: b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "convert the image to JPEG"),
        (lambda: saved(quarters(), "JPEG")[:-60], "cut short"),
        (lambda: saved(quarters())[:-60], "cut short"),
        (lambda: png_claiming(6000, 5000), "6000 × 5000 pixels"),
        (lambda: png_claiming(40_000, 1), "40000 × 1 pixels"),
        (lambda: png_claiming(10_000, 10_000), "25 million"),
        (lambda: png_claiming(100_000, 100_000), "25 million"),
        (huge_tiles, "20000 × 20000 pixels"),
        (lambda: saved(Image.new("F", (8, 8)), "TIFF"), "8 or 16 bits"),
        (many_scans, "more than 100 scans"),
        (lambda: bytes(LARGEST_FILE + 1), "may have 24 MiB"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(make, message):
    with pytest.raises(InvalidInput, match=message):
        pixels(make(), SMALL)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_with_random_damage_is_read_or_refused(kind):
    rng, whole = random.Random(0), saved(quarters(24, 16), kind, orientation=6)
    for _ in range(60):
        file = bytearray(whole)
        file[rng.randrange(min(len(file), 200))] = rng.randrange(256)
        with suppress(InvalidInput):
            assert pixels(bytes(file), SMALL).shape == (16, 16, 3)


def test_the_copy_for_display_is_upright_small_and_without_metadata():
    photo = saved(quarters(1200, 800).rotate(90, expand=True), "JPEG", orientation=6, comment="at home")
    media_type, file = for_display(photo, 600)
    copy = Image.open(BytesIO(file))
    assert (media_type, copy.size, dict(copy.getexif())) == ("image/jpeg", (600, 400), {})
    assert b"at home" not in file
    assert corners(file) == pytest.approx(UPRIGHT, abs=5)


def test_base64_is_read_as_programs_write_it():
    file = bytes(range(256))
    bare = base64.b64encode(file).decode()
    forms = [bare, f"data:image/png;base64,{bare}", f"data:;charset=x;base64,{bare}\n", bare.rstrip("=")]
    forms += [base64.encodebytes(file).decode(), base64.urlsafe_b64encode(file).decode()]
    assert [file_of(form) for form in forms] == [file] * 6


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("https://example.com/cat.jpg", "never fetches"),
        ("photos/cat.jpg", 'as base64 .* got "photos/cat.jpg"'),
        ("data:image/svg+xml,<svg/>", "base64 data: URL"),
        ("né", "as base64"),
        (7, "got 7"),
    ],
)
def test_a_value_that_is_not_base64_is_refused(value, message):
    with pytest.raises(InvalidInput, match=message):
        file_of(value)
