"""A runtime is the part of a bundle that depends on the kind of model: it checks instances, and scores them.

To add one, write a class with the methods of `Runtime` in this folder, and choose it in `load_runtime`.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from demur.arrays import Floats, Mask
from demur.bundle.instances import ContentScores, Instances
from demur.bundle.manifest import Manifest
from demur.bundle.runtimes.scores_only import ScoresOnlyRuntime
from demur.bundle.runtimes.tabular import GRAPH, TabularRuntime


class Runtime(Protocol):
    """Both methods are called from several threads at once."""

    @property
    def failure(self) -> str | None:
        """Why the model raised in the last call of `score`, if it did. It goes to the log, so it quotes no value."""

    def prepare(self, instances: Sequence[object]) -> Instances:
        """Check a request's decoded instances. Raises `InvalidInput`, which names the instance and the feature."""

    def score(self, batch: Instances) -> tuple[Floats, Mask]:
        """Return the raw scores, and which rows are novel. A row that cannot be scored gets NaN, and does not raise."""


@runtime_checkable
class SlowRuntime(Protocol):
    """A runtime that the service runs ahead of the batch, in a thread of its own."""

    has_images: bool  # Then even a small request is prepared off the event loop.

    def work(self, batch: Instances) -> list[int]:
        """How long each row will take, compared with other rows."""

    def read(self, batch: Instances, first: int = 0) -> ContentScores:
        """Raises `InvalidInput` for a damaged picture, and counts the instances from `first` to name it."""


def load_runtime(manifest: Manifest, read_file: Callable[[str], bytes]) -> Runtime:
    """`read_file` returns one of the bundle's files by name. Raises `BundleError` if the model does not work."""
    if manifest.no_model:
        from demur.bundle.runtimes.no_model import NoModelContentRuntime, NoModelRuntime

        return NoModelContentRuntime(manifest) if manifest.content_features else NoModelRuntime(manifest)
    if manifest.score_only:
        return ScoresOnlyRuntime(manifest)
    if manifest.content_features:
        from demur.bundle.runtimes.content import ContentRuntime  # scipy.sparse is slow to import

        return ContentRuntime(manifest, read_file)
    return TabularRuntime(manifest, read_file(GRAPH))
