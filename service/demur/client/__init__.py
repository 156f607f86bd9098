"""A client for a Demur service.

    with Client("http://127.0.0.1:8000", key) as client:
        decisions = client.predict("claims", [{"age": 41, "plan": "gold"}], policy={"cost": 0.1})
        labels = client.final_labels(decisions, timeout=600)

`AsyncClient` has the same methods, to be awaited. Both raise the errors of `demur.errors`.
"""

from demur.client.async_client import AsyncClient
from demur.client.calls.decisions import PartlyDecided
from demur.client.responses import (
    AddedClass,
    AddedExamples,
    Decision,
    Event,
    Example,
    ExampleCounts,
    Guidelines,
    Identity,
    ListedDecision,
    ListedReview,
    Model,
    ModelSettings,
    Pushed,
    Review,
    Revision,
    StoredDecision,
    Version,
    VersionDetails,
    Waiting,
    Webhook,
)
from demur.client.sync_client import Client

__all__ = [
    "AddedClass",
    "AddedExamples",
    "AsyncClient",
    "Client",
    "Decision",
    "Event",
    "Example",
    "ExampleCounts",
    "Guidelines",
    "Identity",
    "ListedDecision",
    "ListedReview",
    "Model",
    "ModelSettings",
    "PartlyDecided",
    "Pushed",
    "Review",
    "Revision",
    "StoredDecision",
    "Version",
    "VersionDetails",
    "Waiting",
    "Webhook",
]
