"""The classes and features of every version that was ever served. Stored labels and instances refer to them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

from demur.bundle.manifest import Feature
from demur.db.database import Later, Transaction, hashed_id
from demur.errors import Conflict, InvalidInput, NotFound, show, show_all
from demur.registry.shapes import FeatureAnswer, VersionAnswer

_FEATURES = TypeAdapter(list[Feature])


@dataclass(frozen=True)
class StoredBundle:
    id: int
    model: str
    version: int
    classes: tuple[str, ...]  # The labels that its decisions can get: its own classes, and then those added since.
    features: tuple[str, ...]
    score_only: bool
    images: tuple[int, ...] = ()  # which of the features are images
    later_classes: int = 0

    @property
    def own_classes(self) -> tuple[str, ...]:
        """Those in its manifest."""
        return self.classes[: len(self.classes) - self.later_classes]

    def class_name(self, label: int | None) -> str | None:
        return None if label is None or label < 0 else self.classes[label]

    def class_index(self, name: str, field: str) -> int:
        if name not in self.classes:
            raise InvalidInput(f"unknown class {show(name)}; the classes are {show_all(self.classes)}", field)
        return self.classes.index(name)

    def by_name(self, instance: Sequence[Any] | bytes | None) -> dict[str, Any] | None:
        """Turns a stored instance, a list or the JSON of one, into a mapping from feature names."""
        values = from_json(instance) if isinstance(instance, bytes) else instance
        return None if values is None else dict(zip(self.features, values, strict=True))


def register_bundle(
    tx: Transaction,
    model: str,
    version: int,
    digest: str,
    classes: Sequence[str],
    features: Sequence[Mapping[str, Any]],
    score_only: bool,
) -> StoredBundle:
    """Refuses a different bundle under a known version number, since stored labels would change their meaning."""
    bundle = hashed_id(model, version, digest)
    row = (bundle, model, version, digest, json.dumps(classes), json.dumps(features), int(score_only), tx.now())
    columns = "id, model, version, digest, classes, features, score_only, registered_at"
    tx.insert("bundles", columns, [row], "ON CONFLICT DO NOTHING")
    if tx.value("SELECT digest FROM bundles WHERE model = ? AND version = ?", model, version) != digest:
        raise Conflict(
            f"the database knows another bundle as version {version} of {model}. A version never changes: "
            "give this one the next free number, or use a new database"
        )
    return get_bundle(tx, bundle)


def append_class(tx: Transaction, model: str, name: str) -> None:
    """Lets every version's decisions get this label. It goes at the end, so no stored label changes its meaning."""
    for bundle, stored in tx.run("SELECT id, classes FROM bundles WHERE model = ? ORDER BY version", model):
        if name not in (classes := json.loads(stored)):
            query = "UPDATE bundles SET classes = ?, later_classes = later_classes + 1 WHERE id = ?"
            tx.run(query, json.dumps([*classes, name]), bundle)


def get_bundle(tx: Transaction, bundle: int) -> StoredBundle:
    return ask_bundle(tx, bundle)()


def ask_bundle(tx: Transaction, bundle: int) -> Later[StoredBundle]:
    query = "SELECT id, model, version, classes, features, score_only, later_classes FROM bundles WHERE id = ?"
    rows = tx.send(query, bundle)
    return lambda: _parsed(*rows()[0])


def get_bundles(tx: Transaction, ids: Sequence[int]) -> dict[int, StoredBundle]:
    return {bundle: get_bundle(tx, bundle) for bundle in set(ids)}


def bundles_of(tx: Transaction, model: str) -> list[StoredBundle]:
    """Every version that has been served, the newest first."""
    rows = tx.run("SELECT id FROM bundles WHERE model = ? ORDER BY version DESC", model)
    return [get_bundle(tx, bundle) for (bundle,) in rows]


@lru_cache(maxsize=64)
def _parsed(
    bundle: int, model: str, version: int, classes: str, features: str, score_only: int, later: int
) -> StoredBundle:
    described = json.loads(features)
    names = tuple(feature["name"] for feature in described)
    images = tuple(i for i, feature in enumerate(described) if feature.get("type") == "image")
    return StoredBundle(bundle, model, version, tuple(json.loads(classes)), names, bool(score_only), images, later)


def describe_version(tx: Transaction, model: str, version: int) -> VersionAnswer:
    """Works for any version that was ever served, even if its folder is gone."""
    query = "SELECT classes, features, score_only, later_classes FROM bundles WHERE model = ? AND version = ?"
    row = tx.one(query, model, version)
    if row is None:
        raise NotFound(f"version {version} of a model {show(model)} was never served")
    classes, features = json.loads(row[0]), list(map(FeatureAnswer.of, _FEATURES.validate_json(row[1])))
    own, later = classes[: len(classes) - row[3]], classes[len(classes) - row[3] :]
    return VersionAnswer(
        name=model, version=version, classes=own, later_classes=later or None, features=features, score_only=row[2]
    )
