"""Naming the groups of a batch's decisions."""

from collections.abc import Sequence

from pydantic_core import from_json

from demur.arrays import Floats
from demur.bundle import grouping
from demur.bundle.manifest import Manifest
from demur.predict.recording import NewRequest


class Grouper:
    """Names the groups of a whole batch at once."""

    def __init__(self, manifest: Manifest, fields: Sequence[str]) -> None:
        places = {feature.name: i for i, feature in enumerate(manifest.features)}
        self._manifest = manifest
        self._columns = {field: places[field] for field in fields if field in places}
        self._context_fields = [field for field in fields if field not in places]

    def name_groups(self, requests: Sequence[NewRequest], values: Floats) -> None:
        """Fills in each request's `groups`. `values` are the checked values of all their instances, in order."""
        instances = [instance for request in requests for instance in request.instances]
        found = {field: self._of_feature(column, values, instances) for field, column in self._columns.items()}
        if self._context_fields:
            found |= {field: [] for field in self._context_fields}
            for request in requests:
                for context in map(from_json, request.contexts or [b"null"] * len(request.instances)):
                    for field in self._context_fields:
                        found[field].append(grouping.of_context(context, field))
        start = 0
        for request in requests:
            rows = slice(start, start := start + len(request.instances))
            request.groups = {field: names[rows] for field, names in found.items()}

    def _of_feature(self, column: int, values: Floats, instances: Sequence[bytes]) -> list[str]:
        feature = self._manifest.features[column]
        return grouping.of_feature(feature, values[:, column], lambda row: from_json(instances[row])[column])
