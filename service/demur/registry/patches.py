"""Settings as JSON, and changes to them. In a patch, None puts a key back to its default.

The tables `targets` and `class_notes` are patched key by key. Any other value, a policy too, is replaced whole.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from demur.bundle.settings import Settings

Values = Mapping[str, Any]

SWITCH = "review_everything"
GUIDELINES = ("guidelines", "class_notes")
_TABLES = {name for name, field in Settings.model_fields.items() if isinstance(field.default, BaseModel | dict)}
_DEFAULTS = Settings().model_dump(mode="json")


def stored(settings: Settings) -> Values:
    """The keys that differ from their defaults. Equal settings give equal values. Promoting a shadow ends it."""
    ended = {"shadow"} if settings.shadow == settings.version else None
    return settings.model_dump(mode="json", exclude_defaults=True, exclude=ended)


def with_defaults(values: Values) -> dict[str, Any]:
    return {**_DEFAULTS, **values} | {table: _DEFAULTS[table] | values.get(table, {}) for table in _TABLES}


def patched(values: Values, patch: Values) -> Values:
    """An unknown key is kept even if it is None, so that validation reports it."""
    merged = _replaced(values, patch, _DEFAULTS)
    for table in _TABLES:
        if isinstance(patch.get(table), dict):
            known = _DEFAULTS[table] or patch[table]  # A table with no fixed keys takes any.
            merged[table] = _replaced(values.get(table, {}), patch[table], known)
    return merged


def difference(old: Values, new: Values) -> dict[str, Any]:
    """The patch that turns `old` into `new`."""
    plain = {key: value for key, value in _changed(old, new).items() if key not in _TABLES}
    return plain | {table: keys for table in _TABLES if (keys := _changed(old.get(table, {}), new.get(table, {})))}


def _replaced(values: Values, patch: Values, known: Values) -> dict[str, Any]:
    return {key: value for key, value in {**values, **patch}.items() if value is not None or key not in known}


def _changed(old: Values, new: Values) -> Values:
    return {key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)}
