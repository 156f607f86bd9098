"""The bodies of the routes that create a model and add a class."""

from pydantic import Field

from demur.bundle.new_model import NewClassName, NewModel
from demur.registry.shapes import RevisionNote, SettingsAnswer
from demur.shapes import RequestBody


class CreateQuestion(NewModel, RequestBody):
    name: str = Field(max_length=100, description="Letters, digits, `-`, `_` and `.`", examples=["tickets"])
    note: RevisionNote | None = None


class ClassQuestion(RequestBody):
    name: NewClassName = Field(description="The new class. It goes at the end of the list.")
    revision: int | None = Field(None, ge=0, description="If given, and another is in force, nothing changes.")
    note: RevisionNote | None = None


class AddedClass(SettingsAnswer):
    version: int = Field(description="The new version, which is now served.")
    classes: list[str]
    warnings: list[str] = Field(description="Show them to a person.")
