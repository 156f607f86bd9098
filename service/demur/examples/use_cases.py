"""What owners and admins do with a model's examples. Decisions' ids come in masked, and go out masked."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from demur.auth.roles import Principal
from demur.auth.scopes import UnknownModel
from demur.bundle.folder import Model
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.errors import InvalidInput
from demur.examples import adding, stored
from demur.examples.adding import NewExample
from demur.examples.shapes import AddedExamples, Example, ExampleCounts, ExamplesAnswer, ExamplesQuestion
from demur.records.ids import IdMask
from demur.registry.bundles import StoredBundle, bundles_of

_REMOVED_AT_ONCE = 200


class Examples:
    def __init__(self, database: AsyncDatabase, mask: IdMask) -> None:
        self._database, self._mask = database, mask
        self._checking = asyncio.Lock()  # Uploads are checked one at a time, so that they take one core at most.

    async def add(
        self, who: Principal, model: Model, asked: ExamplesQuestion, contexts: Sequence[bytes] | None
    ) -> AddedExamples:
        """Stores all of them, or none."""
        versions = await self._database.read(_versions, model.name)
        bundle = next(each for each in versions if each.version == model.version)
        async with self._checking:
            examples = await asyncio.to_thread(_checked, model, bundle, asked, contexts)
        return await self._database.write(adding.add, bundle, examples, who.name)

    async def add_decision(self, who: Principal, decision: str) -> Example:
        def add(tx: Transaction) -> Example:
            model, example = adding.add_decision(tx, self._mask(decision), who.scope, who.name)
            return stored.read(tx, model, [example])[0]

        return self._masked(await self._database.write(add))

    async def page(
        self, who: Principal, model: str, known: bool | None, limit: int, cursor: str | None
    ) -> ExamplesAnswer:
        await self._database.read(_versions, model)
        examples, cursor = await self._database.read(stored.page, who.scope, model, known, limit, cursor)
        return ExamplesAnswer(examples=list(map(self._masked, examples)), next_cursor=cursor)

    async def count(self, model: str) -> ExampleCounts:
        await self._database.read(_versions, model)
        return await self._database.read(stored.count, model)

    async def remove(self, who: Principal, model: str, example: str) -> int:
        await self._database.read(_versions, model)
        if not stored.is_example_id(example):
            return 0
        return await self._database.write(stored.remove, who.scope, model, [example])

    async def remove_all(self, who: Principal, model: str, known: bool | None) -> int:
        """In short transactions, so that predictions do not wait."""
        await self._database.read(_versions, model)
        total = 0
        while removed := await self._database.write(stored.remove_some, who.scope, model, known, _REMOVED_AT_ONCE):
            total += removed
        return total

    def _masked(self, example: Example) -> Example:
        return example.model_copy(update={"decision": example.decision and self._mask(example.decision)})


def _versions(tx: Transaction, model: str) -> list[StoredBundle]:
    """A model that is no longer served still has its examples."""
    if not (found := bundles_of(tx, model)):
        raise UnknownModel(model)
    return found


def _checked(
    model: Model, bundle: StoredBundle, asked: ExamplesQuestion, contexts: Sequence[bytes] | None
) -> list[NewExample]:
    """Known answers are scored too, since a real case may show the model's suggestion."""
    size = len(asked.instances)
    for field, values in (("labels", asked.labels), ("context", contexts), ("copies", asked.copies)):
        if values is not None and len(values) != size:
            raise InvalidInput(f"expected one per instance ({size}), got {len(values)}", field)
    labels = [bundle.class_index(name, f"labels[{i}]") for i, name in enumerate(asked.labels)]
    instances, suggestions = model.bundle.runtime.prepare(asked.instances), [-1] * size
    if asked.known_answers:
        scored = model.bundle.score(instances)
        suggestions = np.where(scored.failed, -1, scored.scores.top).tolist()

    examples = []
    for i, (values, label) in enumerate(zip(instances.rows, labels, strict=True)):
        new = NewExample.of(bundle, values, contexts[i] if contexts else None, label)
        if asked.known_answers and bundle.score_only and new.context is None:
            raise InvalidInput("is required, since a reviewer is not shown this model's scores", f"context[{i}]")
        copies = asked.copies[i] if asked.copies else 1
        examples.append(replace(new, copies=copies, known=asked.known_answers, suggestion=suggestions[i]))
    return examples
