"""Decodes an image file into upright RGB pixels, in bounded time and memory.

Every function raises `InvalidInput`, with no field, for a file that is broken, unsupported or too large.
"""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BytesIO
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from demur.bundle.images.files import check_size
from demur.bundle.images.resize import Resize
from demur.errors import InvalidInput

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
MOST_JPEG_PIXELS = 80_000_000  # A JPEG can be decoded at a fraction of its size, so it may be larger than the others.
MOST_PIXELS = 25_000_000
LONGEST_SIDE = 30_000

_JPEGS = ("JPEG", "MPO")  # Pillow calls a JPEG with a depth map or a gain map MPO. Phones write those.
_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]")
_MOST_SCANS = 100  # A progressive JPEG has about ten, and each one costs a pass over the whole image.
_HEIF = re.compile(rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])", re.DOTALL)
_SPARE_DETAIL = 3  # Shrinking a JPEG while decoding is not visible if this many times the final size is left.
_THINNEST = 16  # A thinner image would be huge once scaled, so the ends that the crop would drop go first.
_LARGE_PIXELS = 4_000_000
_ONE_LARGE_IMAGE = threading.Lock()  # However many threads decode, only one holds a large image in memory.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow warns of odd metadata and of large images. The first does no harm, and the second is refused here.
warnings.filterwarnings("ignore", module=r"PIL\.")


def pixels(file: bytes, resize: Resize) -> NDArray[np.uint8]:
    """What a model gets: an array of [height, width, RGB]."""
    with for_model(file, resize) as image:
        if isinstance(resize.scale_to, int) and max(image.size) > (longest := _THINNEST * min(image.size)):
            image = _centre(image, min(image.width, longest), min(image.height, longest))
        scaled = image.resize(resize.scaled(*image.size), Image.Resampling[resize.filter.upper()])
        return np.asarray(_centre(scaled, resize.width, resize.height))


def for_model(file: bytes, resize: Resize) -> AbstractContextManager[Image.Image]:
    """The image before it is resized."""
    return upright(file, _SPARE_DETAIL * max(resize.scaled(1, 1)))


def for_display(file: bytes, longest_side: int) -> tuple[str, bytes]:
    """The media type and the file of a copy that any browser shows as the model saw it. It has no metadata."""
    with upright(file, longest_side // 2) as image:
        image.thumbnail((longest_side, longest_side))
        image.info, copy = {}, BytesIO()
        kind = "png" if max(image.size) <= 256 else "jpeg"  # A small image is enlarged, which would show JPEG's noise.
        image.save(copy, kind, quality=90)
    return f"image/{kind}", copy.getvalue()


def check_header(file: bytes) -> tuple[int, int]:
    """A quick check that decodes nothing, and returns the stored size. A file that passes may still be damaged."""
    return _opened(file).size


@contextmanager
def upright(file: bytes, least_side: int = LONGEST_SIDE) -> Iterator[Image.Image]:
    """The first frame in RGB, on white, and turned as its EXIF data says. Use it inside the `with` block only.

    A JPEG may come at a half, a quarter or an eighth of its size, with no side under `least_side`.
    """
    image = _opened(file)
    with _ONE_LARGE_IMAGE if image.width * image.height > _LARGE_PIXELS else nullcontext():
        with _as_invalid_input():
            image.draft(None, (least_side, least_side))
            image.load()
            turn = _turn_of(image)
            image = _in_rgb(image)
            if turn is not None:
                image = image.transpose(turn)
        try:
            yield image
        finally:
            image.close()


def _opened(file: bytes) -> Image.Image:
    check_size(len(file))
    if not file:
        raise InvalidInput("the image file is empty")
    if _HEIF.match(file):
        raise InvalidInput("HEIC and AVIF images are not supported; convert the image to JPEG")
    with _as_invalid_input():
        image = Image.open(BytesIO(file), formats=FORMATS)
        is_jpeg = image.format in _JPEGS
        _check_pixels(*image.size, MOST_JPEG_PIXELS if is_jpeg else MOST_PIXELS)
        if isinstance(image, TiffImagePlugin.TiffImageFile):  # Its tiles may claim to be larger than the image.
            tags = image.tag_v2
            _check_pixels(tags.get(ExifTags.Base.TileWidth, 1), tags.get(ExifTags.Base.TileLength, 1), MOST_PIXELS)
    if is_jpeg and any(islice(_SCAN.finditer(file), _MOST_SCANS, None)):
        raise InvalidInput(f"the JPEG has more than {_MOST_SCANS} scans; save it again")
    if image.mode in ("I", "F"):
        raise InvalidInput(
            "the image has signed or 32-bit values, which have no fixed white; save it with 8 or 16 bits"
        )
    return image


def _check_pixels(width: int, height: int, most: int) -> None:
    if width * height > most or max(width, height) > LONGEST_SIDE:
        raise _too_many_pixels(f"is {width} × {height} pixels")


def _too_many_pixels(found: str) -> InvalidInput:
    return InvalidInput(
        f"the image {found}; a JPEG may have {MOST_JPEG_PIXELS // 10**6} million pixels, another format "
        f"{MOST_PIXELS // 10**6} million, and a side {LONGEST_SIDE:,}"
    )


@contextmanager
def _as_invalid_input() -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except UnidentifiedImageError:
        raise InvalidInput("the file is not a JPEG, PNG, WebP, GIF, BMP or TIFF image") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_many_pixels("is too large") from None
    except Exception as error:  # Pillow's decoders raise errors of many types for a damaged file.
        raise InvalidInput(f"the image is damaged or cut short ({str(error)[:100]})") from None


def _turn_of(image: Image.Image) -> Image.Transpose | None:
    """`ImageOps.exif_transpose` also writes the EXIF data back, which fails for the odd tags of some cameras."""
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # A viewer also shows an image as it is stored if its EXIF data is damaged.
        return None


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # `convert` would make all values above 255 white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(layer, mask=layer)
    return page


def _centre(image: Image.Image, width: int, height: int) -> Image.Image:
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))
