"""Settings as JSON, and changes to them. In a patch, None puts a key back to its default.

The tables `targets`, `class_notes` and `learning` are patched key by key. Any other value, a policy too, is replaced
whole. `learning` is absent by default: an empty table turns it on, and None turns it off.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from demur.bundle.settings import Learning, Settings

Values = Mapping[str, Any]

SWITCH = "review_everything"
GUIDELINES = ("guidelines", "class_notes")
_DEFAULTS = Settings().model_dump(mode="json")
# Each table's own defaults.
_ALWAYS = {
    name: _DEFAULTS[name] for name, f in Settings.model_fields.items() if isinstance(f.default, BaseModel | dict)
}
_TABLES = _ALWAYS | {"learning": Learning().model_dump(mode="json")}


def stored(settings: Settings) -> Values:
    """The keys that differ from their defaults. Equal settings give equal values. Promoting a shadow ends it."""
    ended = {"shadow"} if settings.shadow == settings.version else None
    return settings.model_dump(mode="json", exclude_defaults=True, exclude=ended)


def with_defaults(values: Values) -> dict[str, Any]:
    return {**_DEFAULTS, **values} | {table: _TABLES[table] | values.get(table, {}) for table in _tables_of(values)}


def patched(values: Values, patch: Values) -> Values:
    """An unknown key is kept even if it is None, so that validation reports it."""
    merged = _replaced(values, patch, _DEFAULTS)
    for table, defaults in _TABLES.items():
        if isinstance(patch.get(table), dict):
            known = defaults or patch[table]  # A table with no fixed keys takes any.
            merged[table] = _replaced(values.get(table) or {}, patch[table], known)
    return merged


def difference(old: Values, new: Values) -> dict[str, Any]:
    """The patch that turns `old` into `new`."""
    both = [table for table in _tables_of(old) if table in _tables_of(new)]
    plain = {key: value for key, value in _changed(old, new).items() if key not in both}
    return plain | {table: keys for table in both if (keys := _changed(old.get(table, {}), new.get(table, {})))}


def _tables_of(values: Values) -> list[str]:
    return [table for table in _TABLES if table in _ALWAYS or values.get(table) is not None]


def _replaced(values: Values, patch: Values, known: Values) -> dict[str, Any]:
    return {key: value for key, value in {**values, **patch}.items() if value is not None or key not in known}


def _changed(old: Values, new: Values) -> Values:
    return {key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)}
