"""Converts one feature's value, as it was written, to a checked number and back.

Tables and requests share this, so that a row is decided alike offline and online.
"""

import re
from collections.abc import Callable
from datetime import date, datetime
from math import isnan, nan
from unicodedata import normalize

from demur.bundle.content.texts import read_part
from demur.bundle.dates import iso_text, seconds_of
from demur.bundle.manifest import (
    BooleanFeature,
    CategoryFeature,
    ContentFeature,
    DateFeature,
    Feature,
    NgramSpec,
    TextFeature,
)
from demur.errors import InvalidInput, show
from demur.rejection.scores import LARGEST

UNSEEN = -1.0
OTHER = "(other)"  # what users see for UNSEEN
# These are in lower case.
MISSING_MARKS = frozenset(
    {"", "?", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"}
)
BOOLEAN_WORDS = (  # a spreadsheet writes its booleans in the user's language
    ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"), ("falsch", "wahr"), ("nein", "ja"), ("faux", "vrai"),
    ("non", "oui"), ("falso", "verdadero"), ("falso", "vero"), ("onwaar", "waar"), ("nee", "ja"),
)  # fmt: skip

Coder = Callable[[object], float]

_BOOLEANS = dict.fromkeys(MISSING_MARKS, nan) | {
    word: float(value) for pair in (*BOOLEAN_WORDS, ("0", "1"), ("0.0", "1.0")) for value, word in enumerate(pair)
}


def coder_of(feature: Feature) -> Coder:
    """The coder raises `InvalidInput`, with no field, for a value that this feature cannot have."""
    if isinstance(feature, ContentFeature):
        return _content
    if isinstance(feature, BooleanFeature):
        return _boolean
    if isinstance(feature, CategoryFeature):
        return _category_coder(feature)
    return _date if isinstance(feature, DateFeature) else _number_or_missing


def readable(feature: Feature, value: float) -> float | str | bool | None:
    """A checked value, a histogram's edge or an end of a range, as a person reads it and a caller would send it."""
    if isnan(value):
        return None
    if not isinstance(feature, CategoryFeature):
        return iso_text(value) if isinstance(feature, DateFeature) else float(value)
    if not 0 <= value < len(feature.categories):
        return OTHER
    return bool(value) if isinstance(feature, BooleanFeature) else feature.categories[int(value)]


def number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InvalidInput(f"expected a number, got {show(value)}")
    if not -LARGEST <= value <= LARGEST:
        raise InvalidInput(f"expected a finite number that fits float32 (±3.4e38), got {show(value)}")
    return float(value)


def tidy(text: str) -> str:
    return normalize("NFC", text.strip())


def text_coder(feature: CategoryFeature | TextFeature) -> Callable[[object], str]:
    """For a graph that takes strings: a known category as the model spells it, and any other as it was sent."""
    if isinstance(feature, TextFeature):
        most = (feature.ngrams or NgramSpec()).max_characters
        return lambda value: read_part(str(value or ""), most)[0]
    code_of, categories = _category_coder(feature), feature.categories
    # A model that was trained on a data frame may have one of these as its category for a missing value.
    missing = next((text for text in ("", "nan", "None") if text in categories), "")

    def text(value: object) -> str:
        if (code := code_of(value)) >= 0:
            return categories[int(code)]
        if isinstance(value, float):
            return str(value).removesuffix(".0")
        return missing if value is None else tidy(str(value)) or missing

    return text


def _content(value: object) -> float:
    if value is not None and not isinstance(value, str):
        raise InvalidInput(f"expected a string, got {show(value)}")
    return 0.0


def _number_or_missing(value: object) -> float:
    if (type(value) is float or type(value) is int) and -LARGEST <= value <= LARGEST:
        return float(value)
    return nan if value is None else number(value)


def _date(value: object) -> float:
    if value is None:
        return nan
    if isinstance(value, date):
        return seconds_of(value)
    if isinstance(value, str):
        try:
            return seconds_of(datetime.fromisoformat(value.strip()))
        except ValueError:
            if value.strip().lower() in MISSING_MARKS:
                return nan
    raise InvalidInput(f'expected a date such as "2025-03-31" or "2025-03-31T14:05:00Z", got {show(value)}')


def _boolean(value: object) -> float:
    if value is None:
        return nan
    if isinstance(value, str):  # an unknown word, such as "maybe", is novel like any new category
        return _BOOLEANS.get(value.strip().lower(), UNSEEN)
    if isinstance(value, int | float) and value in (0, 1):
        return float(value)
    raise InvalidInput(f"expected true or false, got {show(value)}")


def _category_coder(feature: CategoryFeature) -> Coder:
    exact = {category: float(code) for code, category in enumerate(feature.categories)}
    codes = {tidy(category): code for category, code in exact.items()} | exact  # an imported model's may be untidy
    # Other accepted spellings, in lower case. Programs differ in how they write booleans, integers and missing values.
    spellings = dict.fromkeys(MISSING_MARKS, nan)
    spellings |= {text.lower(): code for text, code in codes.items() if text.lower() in ("true", "false")}
    for text, index in codes.items():
        if re.fullmatch(r"-?[0-9]+(\.0)?", text):
            spellings[text.removesuffix(".0") if "." in text else f"{text}.0"] = index

    def code(value: object) -> float:
        if type(value) is str and value in codes:
            return codes[value]
        if value is None:
            return nan
        if isinstance(value, bool):
            return spellings.get(str(value).lower(), UNSEEN)
        if isinstance(value, int | float):
            number(value)
            value = str(value)
        if not isinstance(value, str):
            raise InvalidInput(f"expected text, got {show(value)}")
        text = tidy(value)
        return codes.get(text, spellings.get(text.lower(), UNSEEN))

    return code
