"""/v1/models/{name}/examples, and making a known answer from a decision."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from demur.auth.roles import Role
from demur.examples.shapes import (
    AddedExamples,
    Example,
    ExampleCounts,
    ExamplesAnswer,
    ExamplesQuestion,
    RemovedExamples,
)
from demur.http.decoding import context_json
from demur.http.dependencies import Admin, Owner, TheService, allowing
from demur.http.problems import responses
from demur.http.queries import refuse_ignored

router = APIRouter(tags=["examples"], responses=responses(404))

KnownAnswer = Annotated[bool | None, Query(description="Only the known answers, or only the others. Default: all.")]


@router.post("/v1/models/{name}/examples")
async def add_examples(name: str, question: ExamplesQuestion, who: Owner, service: TheService) -> AddedExamples:
    """Store labelled rows. Sending one twice stores it once."""
    contexts = question.context and [context_json(each, f"context[{i}]") for i, each in enumerate(question.context)]
    return await service.examples.add(who, (await service.catalog.get(name)).model, question, contexts)


@router.get("/v1/models/{name}/examples")
async def list_examples(
    name: str,
    who: Owner,
    service: TheService,
    known_answer: KnownAnswer = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: str | None = None,
) -> ExamplesAnswer:
    """A page of examples. It may hold fewer than `limit` if they are large."""
    return await service.examples.page(who, name, known_answer, limit, cursor)


@router.get("/v1/models/{name}/examples/counts", dependencies=[allowing(Role.MONITOR)])
async def count_examples(name: str, service: TheService) -> ExampleCounts:
    """How many examples and known answers there are."""
    return await service.examples.count(name)


@router.delete("/v1/models/{name}/examples", dependencies=[Depends(refuse_ignored)])
async def remove_examples(
    name: str,
    who: Owner,
    service: TheService,
    known_answer: Annotated[bool, Query(description="Which kind to remove.")],
) -> RemovedExamples:
    """Remove all the known answers, or all the other examples."""
    return RemovedExamples(removed=await service.examples.remove_all(who, name, known_answer))


@router.delete("/v1/models/{name}/examples/{id}", dependencies=[Depends(refuse_ignored)])
async def remove_example(name: str, id: str, who: Owner, service: TheService) -> RemovedExamples:
    """Remove one example, if it is there. A reviewer who has it open is told that the case was withdrawn."""
    return RemovedExamples(removed=await service.examples.remove(who, name, id))


@router.post("/v1/decisions/{id}/known-answer", responses=responses(409))
async def make_known_answer(id: str, who: Admin, service: TheService) -> Example:
    """Make a known answer from a settled decision. Those who worked on the decision never get it."""
    return await service.examples.add_decision(who, id)
