"""Checking that each class note names a class."""

from collections.abc import Collection

from demur.db.database import Transaction
from demur.registry.bundles import bundles_of
from demur.rejection.policy import unknown_class


def check_classes(tx: Transaction, model: str, noted: Collection[str]) -> None:
    """A class of any version that was ever loaded will do, so that a note never holds up a promotion."""
    classes = list(dict.fromkeys(name for bundle in bundles_of(tx, model) for name in bundle.classes))
    if unknown := sorted(set(noted) - set(classes)):
        raise unknown_class(unknown[0], classes, "class_notes")
