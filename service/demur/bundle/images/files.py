"""An image file as it travels in a request: base64, bare or in a data: URL."""

import base64
import binascii
import re

from demur.errors import InvalidInput, show

LARGEST_FILE = 24 << 20

_DATA_URL = re.compile(r"\s*data:[^,]{0,200};base64,", re.IGNORECASE)
_ADDRESS = re.compile(r"\s*[a-z][a-z0-9+.-]{0,20}://", re.IGNORECASE)
_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")
_EXPECTED = "expected an image file as base64 or as a base64 data: URL"


def file_of(value: object) -> bytes:
    """The file in a request's value. Line breaks, missing padding and the URL-safe alphabet are accepted."""
    if not isinstance(value, str):
        raise InvalidInput(f"{_EXPECTED}, got {show(value)}")
    if _ADDRESS.match(value):
        raise InvalidInput(f"{_EXPECTED}, got an address; Demur never fetches one, so send the file itself")
    start = prefix.end() if (prefix := _DATA_URL.match(value)) else 0
    try:
        digits = value[start:].encode("ascii").translate(_STANDARD_ALPHABET, b" \t\r\n").rstrip(b"=")
        check_size(len(digits) * 3 // 4)
        return base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except (UnicodeEncodeError, binascii.Error):
        raise InvalidInput(f"{_EXPECTED}, got {show(value[:100])}") from None


def as_base64(file: bytes) -> str:
    return base64.b64encode(file).decode()


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise InvalidInput(f"the image file has {size:,} bytes, and may have {LARGEST_FILE >> 20} MiB; make it smaller")
