"""The bodies of the guidelines' routes."""

from typing import Literal

from pydantic import Field

from demur.bundle.settings import LONGEST_GUIDELINES
from demur.shapes import RequestBody, ResponseBody

Tag = Literal[
    "p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li", "pre", "hr",
    "table", "thead", "tbody", "tr", "th", "td", "a", "em", "strong", "s", "code", "br",
]  # fmt: skip


class Element(ResponseBody):
    """A part of parsed Markdown, named as in HTML. A string among its children is plain text."""

    tag: Tag
    children: list["Element | str"]
    href: str | None = Field(None, description="Of a link: an http, https or mailto address.")
    start: int | None = Field(None, description="Of a numbered list that does not start at 1.")


class GuidelinesAnswer(ResponseBody):
    revision: int = Field(description="The revision of the settings that made them so. 0 if there are none.")
    guidelines: str = Field(description="Markdown, as it was written.")
    blocks: list[Element] = Field(description="The same, parsed.")
    class_notes: dict[str, str] = Field(description="Plain text, by class.")


class DraftQuestion(RequestBody):
    guidelines: str = Field(max_length=LONGEST_GUIDELINES)


class DraftAnswer(ResponseBody):
    blocks: list[Element]
