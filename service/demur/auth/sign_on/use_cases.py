"""Signing in and out, and finding whose session a request belongs to."""

import secrets
from typing import NamedTuple

from demur import logs
from demur.auth.sign_on import people, sessions
from demur.auth.sign_on.addresses import check_private
from demur.auth.sign_on.claims import Account
from demur.auth.sign_on.config import SignOnConfig
from demur.auth.sign_on.grants import Person
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.errors import Forbidden, InvalidInput, SignInFailed, Unauthenticated, show


class Attempt(NamedTuple):
    """A sign-in that has begun. Only the browser keeps it, so strangers store nothing, and any replica can end it."""

    url: str  # The provider's page.
    state: str  # It comes back with the code, and names the attempt.
    verifier: str  # PKCE's secret.


class SignOn:
    def __init__(self, config: SignOnConfig, database: AsyncDatabase) -> None:
        from demur.auth.sign_on.provider import Provider

        self.config, self._database, self._provider = config, database, Provider(config)

    async def start(self, console: str, ask_again: bool) -> Attempt:
        """`console` is the console's address as the browser has it. The provider sends the browser back there."""
        self._check_console(console)
        state, verifier = secrets.token_hex(16), secrets.token_urlsafe(48)
        return Attempt(await self._provider.sign_in_url(console, state, verifier, ask_again), state, verifier)

    async def finish(self, console: str, code: str, verifier: str, earlier: str | None) -> tuple[str, str]:
        """Returns the person's name and the new session's token. The browser's `earlier` session ends."""
        self._check_console(console)
        try:
            account = await self._provider.account(console, code, verifier)
        except SignInFailed as error:
            logs.warning("a sign-in failed", cause=str(error))
            raise
        if not (groups := account.groups & self.config.groups.keys()):
            claim = self.config.groups_claim
            logs.warning("no group gives access", subject=account.subject, claim=claim, groups=sorted(account.groups))
            raise Forbidden(
                f"{show(account.name)} is in no group that has access to Demur; ask whoever runs this service"
            )
        name, token = await self._database.write(self._begin, account, groups, earlier)
        logs.info("signed in", who=name, groups=sorted(groups))
        return name, token

    async def identify(self, token_hash: str) -> Person:
        """The groups are those of the sign-in. What they grant is looked up now, so a changed map holds at once."""
        if found := await self._database.read(sessions.find, token_hash, self.config.issuer):
            name, groups = found
            if grants := [grant for group in groups for grant in self.config.groups.get(group, ())]:
                return Person.holding(name, token_hash, grants)
        raise Unauthenticated("the session has ended; sign in again")

    async def sign_out(self, who: Person) -> None:
        assert who.key_hash is not None
        await self._database.write(sessions.end, who.key_hash)
        logs.info("signed out", who=who.name)

    def _check_console(self, console: str) -> None:
        if self.config.redirect_uri not in (None, console):
            raise InvalidInput(f"to sign in, open the console at {self.config.redirect_uri}")
        check_private(console, "console")

    def _begin(self, tx: Transaction, account: Account, groups: frozenset[str], earlier: str | None) -> tuple[str, str]:
        name = people.register(tx, self.config.issuer, account)
        if earlier:
            sessions.end(tx, earlier)
        return name, sessions.begin(tx, name, groups, self.config.session_seconds)
