"""Markdown as a tree of elements. No HTML is made at any point, so there is none to sanitise."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import cast

from markdown_it import MarkdownIt
from markdown_it.token import Token

from demur.guidelines.shapes import Element, Tag

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_LINKS = ("http://", "https://", "mailto:")
_DEEPEST = 24  # The parser limits how deep blocks go, but not emphasis. Deeper elements leave only their text.


@lru_cache(maxsize=16)
def parse(text: str) -> list[Element]:
    """CommonMark, with tables and strikethrough. HTML stays text."""
    blocks: list[Element | str] = []
    open_lists = [blocks]  # The children of each element that has begun and not ended.
    for token in _flat(_PARSER.parse(text)):
        if token.nesting > 0:
            element = _opened(token) if len(open_lists) <= _DEEPEST else None
            if element:
                open_lists[-1].append(element)
            open_lists.append(element.children if element else open_lists[-1])
        elif token.nesting < 0:
            open_lists.pop()
        elif leaf := _leaf(token):
            open_lists[-1].append(leaf)
    return [block for block in blocks if isinstance(block, Element)]


def _flat(tokens: Iterable[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from token.children or () if token.type == "inline" else [token]


def _opened(token: Token) -> Element | None:
    """None if only its content is shown. That is also so for the paragraphs of a tight list, which are `hidden`."""
    if token.tag == "a":
        return _link(str(token.attrs["href"]), [])
    start = int(token.attrs["start"]) if "start" in token.attrs else None
    return None if token.hidden else Element(tag=cast(Tag, token.tag), children=[], start=start)


def _leaf(token: Token) -> Element | str:
    match token.type:
        case "softbreak":
            return "\n"
        case "hardbreak" | "hr":
            return Element(tag=cast(Tag, token.tag), children=[])
        case "code_inline":
            return Element(tag="code", children=[token.content])
        case "fence" | "code_block":
            return Element(tag="pre", children=[token.content])
        case "image":  # It becomes a link, since loading it would tell another host who reviews, and when.
            address = str(token.attrs["src"])
            return _link(address, [token.content or address]) or token.content
    return token.content


def _link(address: str, children: list[Element | str]) -> Element | None:
    return Element(tag="a", children=children, href=address) if address.lower().startswith(_LINKS) else None
