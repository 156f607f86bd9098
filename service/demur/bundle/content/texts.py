"""The part of a text that is read. A megabyte must cost no more than a page."""

from unicodedata import normalize


def read_part(text: str, most_characters: int) -> tuple[str, bool]:
    """The text in its usual Unicode form, or its start and its end if it is too long; and whether it was."""
    text = text.strip()
    if cut := len(text) > most_characters:
        text = f"{text[: most_characters // 2]} {text[-(most_characters // 2) :]}"
    # The tokenizer refuses a lone surrogate, which is what remains of an emoji that was cut in half.
    return normalize("NFC", text.encode(errors="replace").decode().replace("\r\n", "\n")), cut
