"""The bodies of the routes for versions."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from demur.shapes import RequestBody, ResponseBody

Warnings = Annotated[
    list[str], Field(description="What changes for callers when it replaces the served version. Show them to a person.")
]


class ListedVersion(ResponseBody):
    version: int
    source: Literal["folder", "pushed"] = Field(description="This replica's models folder, or the database.")
    digest: str | None = Field(description="The SHA-256 of its manifest. Null if that cannot be read.")
    served: bool = Field(description="Whether the settings in force ask for it.")
    by: str | None = Field(description="The key that pushed it. Null for a folder, and while the service is open.")
    at: datetime | None = Field(description="When it was pushed, or its manifest was written.")
    note: str | None
    warnings: Warnings


class VersionsAnswer(ResponseBody):
    versions: list[ListedVersion] = Field(description="The newest first.")


class PushAnswer(ResponseBody):
    version: int
    digest: str
    served: bool = Field(description="Whether the settings in force now ask for it.")
    warnings: Warnings


class PushCheckQuestion(RequestBody):
    size: int = Field(ge=0, description="Of the archive, in bytes.")
    promote: bool = False


class PushCheckAnswer(ResponseBody):
    max_size: int = Field(description="The most bytes that an archive may have, packed or unpacked.")
