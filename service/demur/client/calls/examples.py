"""Calls about a model's examples and known answers."""

from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from demur.client.batches import Instance
from demur.client.calls.base import Calls
from demur.client.examples import uploads
from demur.client.responses import (
    AddedExamples,
    Example,
    ExampleCounts,
)
from demur.client.transport import path
from demur.errors import InvalidInput

_EXAMPLES_SECONDS = 300.0  # for the service to check a batch of examples, or to remove them all


class ExampleCalls(Calls):
    async def add_examples(
        self,
        model: str,
        instances: Sequence[Instance],
        labels: Sequence[str],
        *,
        context: Sequence[Any] | None = None,
        known_answers: bool = False,
    ) -> AddedExamples:
        """Store labelled rows, in batches. If one fails, the earlier ones stay; repeating the call is harmless."""
        route, totals, warnings = path("models", model, "examples"), Counter[str](), list[str]()
        for upload in uploads(instances, labels, context, known_answers):
            try:
                answer = await self._call("POST", route, upload.body, wait=_EXAMPLES_SECONDS)
            except InvalidInput as error:
                raise upload.renumbered(error) from None
            warnings += answer["warnings"]
            totals.update({key: answer[key] for key in ("added", "updated", "unchanged", "replaced")})
        return AddedExamples(**totals, warnings=list(dict.fromkeys(warnings)))

    async def examples(self, model: str, *, known_answer: bool | None = None) -> AsyncGenerator[Example]:
        """Yield the model's examples: all, only the known answers, or only the others."""
        route, cursor = path("models", model, "examples"), ""
        while cursor is not None:
            page = await self._call("GET", route, query={"known_answer": known_answer, "limit": 1000, "cursor": cursor})
            for example in page["examples"]:
                yield Example(**example)
            cursor = page["next_cursor"]

    async def count_examples(self, model: str) -> ExampleCounts:
        return ExampleCounts(**await self._call("GET", path("models", model, "examples", "counts")))

    async def remove_example(self, model: str, id: str) -> int:
        """Returns 1, or 0 if the model has no such example."""
        return int((await self._call("DELETE", path("models", model, "examples", id)))["removed"])

    async def remove_examples(self, model: str, *, known_answer: bool) -> int:
        """Remove all the known answers, or all the other examples. Returns how many."""
        route, query = path("models", model, "examples"), {"known_answer": known_answer}
        return int((await self._call("DELETE", route, query=query, wait=_EXAMPLES_SECONDS))["removed"])

    async def make_known_answer(self, id: str) -> Example:
        """Make a known answer from a settled decision, as an admin."""
        return Example(**await self._call("POST", path("decisions", id, "known-answer")))
