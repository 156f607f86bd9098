import pytest

from demur.errors import InvalidInput
from demur.registry.bundles import register_bundle
from demur.registry.class_notes import check_classes


def test_a_note_may_name_a_class_that_only_an_earlier_version_has(database):
    for version, classes in ((1, ["old", "kept"]), (2, ["kept", "new"])):
        database.write(register_bundle, "intents", version, f"digest {version}", classes, [], False)
    database.read(check_classes, "intents", ["old", "new"])
    with pytest.raises(InvalidInput, match="never"):
        database.read(check_classes, "intents", ["old", "never"])
