"""The part of a text that is read. A megabyte must cost no more than a page."""

from unicodedata import normalize

from demur.errors import InvalidInput, show


def as_text(value: object) -> str:
    """A request's value as text. A missing text is an empty one."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InvalidInput(f"expected text, got {show(value)}")
    return value


def read_part(text: str, most_characters: int) -> tuple[str, bool]:
    """The text in its usual Unicode form, or its start and its end if it is too long; and whether it was."""
    text = text.strip()
    if cut := len(text) > most_characters:
        text = f"{text[: most_characters // 2]} {text[-(most_characters // 2) :]}"
    # A lone surrogate is legal in JSON, and is what remains of an emoji that another program cut in half.
    return normalize("NFC", text.encode(errors="replace").decode().replace("\r\n", "\n")), cut
