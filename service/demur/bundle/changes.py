"""What callers must do differently when one version of a model replaces another."""

from collections.abc import Iterator

from demur.bundle.manifest import Feature, Manifest, NumberFeature
from demur.errors import show, show_all


def changes_for_callers(old: Manifest | None, new: Manifest) -> list[str]:
    """Each change is a sentence without its subject, which is the new version."""
    return [*_to_instances(old, new), *_to_classes(old, new)] if old else []


def _to_instances(old: Manifest, new: Manifest) -> Iterator[str]:
    if old.score_only != new.score_only:
        yield "takes scores instead of features" if new.score_only else "takes features instead of scores"
    elif new.score_only and old.link != new.link:
        yield f"takes its scores as --link {new.link}, and no longer as --link {old.link}"

    before, after = ({feature.name: feature for feature in manifest.features} for manifest in (old, new))
    if added := [name for name in after if name not in before]:
        yield f"needs {show_all(added)}, which callers did not send before"
    if dropped := [name for name in before if name not in after]:
        yield f"no longer takes {show_all(dropped)}"
    # A list of the wrong length is refused. One of the right length is read wrongly, and nobody notices.
    if len(before) == len(after) and (moved := [(a, b) for a, b in zip(before, after, strict=True) if a != b]):
        was, now = map(show_all, zip(*moved, strict=True))
        yield f"reads {now} where a list held {was}: callers that send lists must change, or they get wrong labels"
    for name, feature in after.items():
        if name in before and _kind(feature) != _kind(before[name]):
            yield f"takes {show(name)} as a {_kind(feature)}, and no longer as a {_kind(before[name])}"


def _kind(feature: Feature) -> str:
    return "percentage (12 for 12%)" if isinstance(feature, NumberFeature) and feature.percent else feature.type


def _to_classes(old: Manifest, new: Manifest) -> Iterator[str]:
    if new.no_model and not old.no_model:
        yield "has no model, and sends every instance to a person"
    if added := [name for name in new.classes if name not in old.classes]:
        yield f"can answer with the new classes {show_all(added)}"
    if dropped := [name for name in old.classes if name not in new.classes]:
        yield f"no longer has the classes {show_all(dropped)}"
    if not (added or dropped) and new.classes != old.classes:
        yield f"reorders the classes, and so its probabilities: {show_all(new.classes)}"
