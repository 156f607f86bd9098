"""A version that is another one plus a class. It has the same graph, so it never gives that class."""

import shutil
from pathlib import Path

from demur.archives.contents import MANIFEST, files_of
from demur.bundle.choices import MOST_CLASSES
from demur.bundle.creating import tried
from demur.bundle.files import manifest_file
from demur.bundle.folder import Model
from demur.bundle.no_model import no_model_files
from demur.errors import Conflict, InvalidInput, show


def with_class(served: Model, name: str, source: Path, folder: Path) -> Model:
    """Writes the new version into `folder`. `source` has the served version's files."""
    _check(served, name)
    old, classes = served.bundle.manifest, (*served.bundle.manifest.classes, name)
    folder.mkdir()
    if old.no_model:
        files = no_model_files(classes, {feature.name: feature.type for feature in old.features}, old.origin)
    else:
        for path in files_of(source):
            shutil.copyfile(path, folder / path.name)
        new = old.model_copy(update={"classes": classes, "added_classes": old.added_classes + 1})
        files = {MANIFEST: manifest_file(new)}
    try:
        served.policy.check_classes(classes)  # The version that learns the class must be able to serve it too.
        return tried(served.name, folder, files, served.settings)
    except InvalidInput as error:
        raise Conflict(f"the settings must change before {show(name)} can be added. {error}") from None


def warnings_after(model: Model) -> list[str]:
    name, found = show(model.bundle.manifest.classes[-1]), []
    if model.settings.learning is None:
        found.append(f"learning is off, so the model will not give {name} until you turn it on, or train a version")
    if model.policy.by_class and not model.bundle.manifest.no_model:
        found.append(f"the policy's bound on each class does not hold for {name} until a version has learnt it")
    return found


def _check(served: Model, name: str) -> None:
    manifest = served.bundle.manifest
    # Single letters differ by case in some tasks. Longer names that do are a slip.
    folded = str.casefold if len(name) > 1 else str
    if same := [old for old in manifest.classes if folded(old) == folded(name)]:
        raise Conflict(f"{served.name} already has the class {show(same[0])}")
    if len(manifest.classes) >= MOST_CLASSES:
        raise Conflict(f"{served.name} has {len(manifest.classes):,} classes, and training takes {MOST_CLASSES:,}")
    if manifest.trained_outside:
        raise Conflict(
            f"version {served.version} was trained outside Demur, so it could never learn {show(name)} here; "
            "train a model that has the class, and bring it in with `demur import` and `demur push`"
        )
