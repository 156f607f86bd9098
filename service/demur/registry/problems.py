"""Why this worker does not serve a model as its file or its settings say."""

from typing import Literal

from demur import logs
from demur.metrics import Metrics

# Applying serving.toml, telling the folder's versions from pushed ones, or serving the settings in force.
Stage = Literal["file", "numbers", "serving"]


class Problems:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._found: dict[str, dict[Stage, tuple[str, bool]]] = {}

    def report(self, model: str, step: Stage, cause: str, failure: bool = True) -> None:
        """A problem that is no `failure`, such as an old copy of a file, is shown but raises no alert."""
        found = self._found.setdefault(model, {})
        if found.get(step) != (cause, failure):
            found[step] = cause, failure
            if failure:
                logs.error("model cannot be loaded", model=model, cause=cause)
                self._metrics.reload_failures.labels(model).inc()
            else:
                logs.warning("serving.toml is not in force", model=model, cause=cause)

    def clear(self, model: str, step: Stage) -> None:
        self._found.get(model, {}).pop(step, None)

    def describe(self, model: str) -> str:
        """Empty if there is none."""
        causes = [cause for _, (cause, _) in sorted(self._found.get(model, {}).items())]
        return ". Also, ".join(
            cause for cause in causes if not any(cause in other and cause != other for other in causes)
        )

    def failed(self, model: str) -> bool:
        return any(failure for _, failure in self._found.get(model, {}).values())
