"""A program written for the first release's client: python old_caller.py URL KEY. It prints what it saw, as JSON."""

import asyncio
import json
import sys

import demur
from demur.client import AsyncClient, Client
from demur.errors import DemurError

GOOD, BAD, UNSURE = {"amount": 9, "plan": "gold"}, [-9, "basic"], [0.1, "gold"]


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except DemurError as error:
        return [type(error).__name__, getattr(error, "field", None)]


async def predict_awaited(url, key):
    async with AsyncClient(url, key) as client:
        return [decision.label for decision in await client.predict("claims", [GOOD, BAD])]


def drive(client):
    seen = {"models": [[model.name, model.classes] for model in client.models()]}
    seen["example"] = sorted(client.model("claims").example)
    seen["preview"] = client.preview("claims", {"cost": 0.5})["expected"]["reject_rate"]

    options = {"policy": {"cost": 0.1}, "context": list("abcdef"), "probabilities": True, "idempotency_key": "once"}
    made = client.predict("claims", [GOOD, BAD, *4 * [UNSURE]], **options)
    seen["labels"] = [decision.label for decision in made]
    seen["probabilities"] = made[2].probabilities
    seen["repeated"] = client.predict("claims", [GOOD, BAD, *4 * [UNSURE]], **options) == made

    client.cancel(made[5].id)
    first, second, third = client.claim("claims", limit=3)
    seen["claimed"] = [review.context for review in (first, second, third)]
    client.renew(first, 120)
    client.resolve(first, "bad", note="plain")
    client.escalate(second, note="hard")
    client.release(third)
    for review in client.reviews("claims", until_empty=True):
        client.resolve(review, "good")
    seen["final"] = client.final_labels(made, timeout=0)
    seen["statuses"] = [client.decision(decision.id).status for decision in made]
    seen["events"] = [event.label for event in client.events(wait=10)[0]]

    seen["unknown"] = client.feedback({made[0].id: "bad", "nonesuch": "bad"})
    seen["feedback"] = client.decision(made[0].id).feedback
    seen["erased"] = client.erase(made[1].id).instance
    seen["decisions"] = client.quality("claims")["decisions"]
    seen["refusals"] = [
        refusal(client.predict, "claims", [GOOD, GOOD | {"amount": "forty"}]),
        refusal(client.model, "nonesuch"),
        refusal(client.resolve, second, "good"),
    ]
    return seen


if __name__ == "__main__":
    url, key = sys.argv[1:]
    with Client(url, key) as known, Client(url, "a key that the service lacks") as unknown:
        seen = drive(known) | {"stranger": refusal(unknown.models), "awaited": asyncio.run(predict_awaited(url, key))}
    print(json.dumps(seen | {"source": demur.__file__}))
