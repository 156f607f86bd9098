"""The protocol's bodies."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
Parameters = Annotated[dict[str, Any] | None, Field(max_length=100)]
_MOST_TENSORS = 100_000


class _Message(BaseModel):
    """Other servers' clients add keys of their own."""

    model_config = ConfigDict(strict=True, extra="ignore")


class TensorMetadata(_Message):
    name: str
    datatype: Datatype
    shape: list[int]


class InputTensor(_Message):
    name: str
    datatype: Datatype
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(min_length=1, max_length=2)
    parameters: Parameters = None
    data: list[Any] | None = Field(None, description="Flat or nested, unless `binary_data_size` is a parameter.")


class RequestedOutput(_Message):
    name: str
    parameters: Parameters = None


class InferQuestion(_Message):
    id: str | None = Field(None, max_length=1_000)
    parameters: Parameters = Field(
        None, description="`cost`, or `policy` as JSON text; `review_priority`, `queue`, `due_seconds`."
    )
    inputs: list[InputTensor] = Field(min_length=1, max_length=_MOST_TENSORS, fail_fast=True)
    outputs: list[RequestedOutput] | None = Field(None, max_length=100, fail_fast=True)


class OutputTensor(TensorMetadata):
    data: list[Any]


class InferAnswer(_Message):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[OutputTensor]


class ModelMetadata(_Message):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: dict[str, str] = Field(description="`classes`, as JSON text: the order of `probabilities`.")


class ServerMetadata(_Message):
    name: str
    version: str
    extensions: list[str]


class InferError(_Message):
    error: str
