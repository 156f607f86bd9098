"""Image files for tests."""

import base64
import struct
import zlib
from io import BytesIO

import numpy as np
from PIL import Image

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 180, 30), (30, 30, 220), (230, 220, 40)


def quarters(width=96, height=64):
    """Red and green above, blue and yellow below, so that every turn and flip differs."""
    return Image.fromarray(np.uint8([[RED, GREEN], [BLUE, YELLOW]])).resize((width, height), Image.Resampling.NEAREST)


def saved(image, kind="PNG", orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def encoded(image, kind="PNG", **options):
    return base64.b64encode(saved(image, kind, **options)).decode()


def png_claiming(width, height):
    """A small file whose header gives any size."""
    file = saved(quarters())
    header = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]
