"""A tensor's elements, from and to JSON or the binary extension: little-endian, row by row, without padding."""

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import ne
from typing import Any

import numpy as np
import orjson

from demur.errors import InvalidInput, show
from demur.http.v2.shapes import InputTensor
from demur.shapes import MOST_INSTANCES

_LENGTH = struct.Struct("<I")  # before each BYTES element
_MOST_ELEMENTS = 4_000_000  # about what a JSON body can hold


def _dtype(datatype: str) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def read_all(tensors: Sequence[InputTensor], binary: bytes) -> list[list[Any]]:
    """Each tensor's elements, flat. NaN becomes None: a missing value."""
    if (count := sum(math.prod(tensor.shape) for tensor in tensors)) > _MOST_ELEMENTS:
        raise InvalidInput(f"hold {count:,} values, and may hold {_MOST_ELEMENTS:,}; send less at a time", "inputs")
    found, at = [], 0
    for i, tensor in enumerate(tensors):
        field, size = f"inputs[{i}]", (tensor.parameters or {}).get("binary_data_size")
        if len(tensor.shape) == 2 and not 0 < tensor.shape[0] <= MOST_INSTANCES:
            raise InvalidInput(f"expected 1 to {MOST_INSTANCES:,} rows, got {tensor.shape[0]:,}", f"{field}.shape")
        if size is None:
            elements = _from_json(tensor, field)
        elif type(size) is not int or not 0 <= size <= len(binary) - at:
            cause = f"is {show(size)}, and {len(binary) - at} bytes are left after Inference-Header-Content-Length"
            raise InvalidInput(cause, f"{field}.parameters.binary_data_size")
        else:
            elements = _from_binary(tensor, binary[at : (at := at + size)], field)
        if len(elements) != math.prod(tensor.shape):
            raise InvalidInput(f"has {len(elements)} values, and its shape is {tensor.shape}", field)
        found.append(elements)
    if at != len(binary):
        raise InvalidInput(f"has {len(binary) - at} bytes that belong to no tensor", "body")
    return found


def _from_json(tensor: InputTensor, field: str) -> list[Any]:
    if tensor.data is None:
        raise InvalidInput("is required, unless the parameter binary_data_size is given", f"{field}.data")
    data = tensor.data
    if data and all(type(row) is list for row in data):
        if len(data) != tensor.shape[0] or len(set(map(len, data))) > 1:
            raise InvalidInput(f"has rows that do not fit the shape {tensor.shape}", f"{field}.data")
        data = list(chain.from_iterable(data))
    return [None if value != value else value for value in data] if any(map(ne, data, data)) else data


def _from_binary(tensor: InputTensor, raw: bytes, field: str) -> list[Any]:
    if tensor.datatype == "BYTES":
        try:
            return list(_strings(raw))
        except struct.error:
            raise InvalidInput("expected strings, each after its length in 4 bytes", field) from None
    dtype = _dtype(tensor.datatype)
    if len(raw) % dtype.itemsize:
        raise InvalidInput(f"has {len(raw)} bytes, which is no whole number of {tensor.datatype}", field)
    values = np.frombuffer(raw, dtype)
    if tensor.datatype == "FP32" and not np.isinf(values).any():
        # Through the shortest text that gives the same float32, so that a reviewer reads 0.1 and not 0.100000001.
        return list(orjson.loads(orjson.dumps(values.astype(np.float32), option=orjson.OPT_SERIALIZE_NUMPY)))
    return [None if value != value else value for value in values.tolist()]


def _strings(raw: bytes) -> Iterator[str | bytes]:
    """What is not UTF-8 stays bytes. It may be an image file."""
    at = 0
    while at < len(raw):
        (length,) = _LENGTH.unpack_from(raw, at)
        (text,) = struct.unpack_from(f"{length}s", raw, at + _LENGTH.size)
        at += _LENGTH.size + length
        with suppress(UnicodeDecodeError):
            text = text.decode()
        yield text


def to_binary(datatype: str, elements: Any) -> bytes:
    if datatype != "BYTES":
        return np.asarray(elements, _dtype(datatype)).tobytes()
    return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, elements))
