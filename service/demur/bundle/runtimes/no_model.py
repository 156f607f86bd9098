"""The runtimes of a version with no model. They refuse what a trained version would, and score nothing."""

from collections.abc import Sequence

import numpy as np

from demur.arrays import Floats, Mask
from demur.bundle.content.loading import needing_extra
from demur.bundle.instances import ContentScores, InstanceParser, Instances
from demur.bundle.manifest import Manifest
from demur.bundle.runtimes.content_inputs import ContentInputs
from demur.bundle.values import coder_of
from demur.errors import InvalidInput, field_path

_LEAST_SIDE = 32  # A JPEG is decoded at a fraction of its size, which finds the same damage.


class NoModelRuntime:
    failure = None

    def __init__(self, manifest: Manifest) -> None:
        self._width = manifest.score_width
        self._parser = InstanceParser(manifest, [coder_of(feature) for feature in manifest.features])

    def prepare(self, instances: Sequence[object]) -> Instances:
        return self._parser.parse(instances)

    def score(self, batch: Instances) -> tuple[Floats, Mask]:
        return _no_scores(batch, self._width)


class NoModelContentRuntime(ContentInputs):
    """It decodes each picture, since one that is damaged could be neither reviewed nor learnt from."""

    failure = None

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self._width = manifest.score_width
        with needing_extra("image"):
            self.read(self.prepare([manifest.example]))

    def score(self, batch: Instances) -> tuple[Floats, Mask]:
        return _no_scores(batch, self._width)

    def read(self, batch: Instances, first: int = 0) -> ContentScores:
        for name in (feature.name for _, feature in self._features if feature.type == "image"):
            for i, file in enumerate(batch.contents[name], first):
                if file is not None:
                    _decode(file, field_path(["instances", i, name]))
        return ContentScores(*self.score(batch), measures=np.zeros((len(batch.values), 0)))


def _no_scores(batch: Instances, width: int) -> tuple[Floats, Mask]:
    return np.full((len(batch.values), width), np.nan), np.zeros(len(batch.values), bool)


def _decode(file: bytes, field: str) -> None:
    from demur.bundle.images.decoding import upright  # It needs an extra.

    try:
        with upright(file, _LEAST_SIDE):
            pass
    except InvalidInput as error:
        raise InvalidInput(error.cause, field) from None
