"""Checking a request's key against a short-lived cache of the stored keys."""

import asyncio
import math
import time

from demur.auth import keys
from demur.auth.roles import ANYONE, Principal, Role
from demur.auth.sign_on.grants import Person
from demur.auth.sign_on.use_cases import SignOn
from demur.db.async_database import AsyncDatabase
from demur.errors import Unauthenticated, Unavailable

_CACHE_SECONDS = 1.0  # This is also how long a revoked key can go on working.
_STALE_WAIT_SECONDS = 0.5


class Keyring:
    """Once the cache is stale and the keys cannot be read, every request is refused."""

    def __init__(self, database: AsyncDatabase, sign_on: SignOn | None = None) -> None:
        self.is_open = False  # True while no key has ever existed, and there is no single sign-on.
        self._database, self._sign_on = database, sign_on
        self._principals: dict[str, Principal] = {}
        self._read_at = -math.inf
        self._reading: asyncio.Task[None] | None = None

    async def identify(self, key_hash: str | None, allow_stale: bool = False) -> Principal:
        """With `allow_stale`, a key that was valid when the keys were last read still works during an outage."""
        now, known = time.monotonic(), self.is_open or key_hash in self._principals
        # An unknown key may have been created a moment ago, so it always causes a fresh read.
        needed = now if key_hash and not known else now - _CACHE_SECONDS
        try:
            while self._read_at < needed:
                await asyncio.wait_for(self.refresh(), _STALE_WAIT_SECONDS if allow_stale and known else None)
        except (Unavailable, TimeoutError):
            if not (allow_stale and known):
                raise
        if self.is_open:
            return ANYONE
        if not key_hash:
            raise Unauthenticated("this needs a key: send the header Authorization: Bearer KEY")
        if key_hash not in self._principals:
            raise Unauthenticated("the key is not known, or was revoked")
        return self._principals[key_hash]

    async def confirm(self, who: Principal) -> None:
        """Raises if the key was revoked, or the session has ended, since `who` was identified."""
        if self._sign_on and isinstance(who, Person) and who.key_hash:
            await self._sign_on.identify(who.key_hash)
        else:
            await self.identify(who.key_hash)

    async def refresh(self) -> None:
        """Concurrent requests share one read."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        await asyncio.shield(self._reading)

    async def _read(self) -> None:
        started = time.monotonic()
        stored = await self._database.keys.read(keys.every)
        in_use = (key for key in stored if key.revoked_at is None)
        self._principals = {
            key.hash: Principal(key.name, Role(key.role), key.hash, key.models, key.queues, key.machine)
            for key in in_use
        }
        self.is_open = not (stored or self._sign_on)
        self._read_at = started
