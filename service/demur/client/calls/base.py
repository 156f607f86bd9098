"""What every group of calls shares."""

import hashlib
import uuid
from typing import Any

from demur.client.transport import Transport


class Calls:
    _call: Transport


def given(**keys: object) -> dict[str, Any]:
    """Leaves out those that are None, since an older service refuses a key that it does not know."""
    return {key: value for key, value in keys.items() if value is not None}


def header_safe(idempotency_key: str | None) -> str:
    """A hash of the caller's key, or else a new key."""
    return uuid.uuid4().hex if idempotency_key is None else hashlib.sha256(idempotency_key.encode()).hexdigest()
