"""The checks that run once, before any worker starts, and opening the database."""

import os
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from demur import logs
from demur.auth import keys
from demur.auth.sign_on.config import SignOnConfig, read_config
from demur.bundle.files import MANIFEST
from demur.db import open_database
from demur.db.database import Database
from demur.errors import InvalidInput, Unavailable
from demur.options import Options, is_loopback
from demur.records import ids

_DATABASE_WAIT_SECONDS = 10.0
_SHORT_KEY = 16


def prepare(options: Options) -> None:
    """Raises for whatever should stop the service from starting."""
    check_models_dir(options)
    if sign_on := read_config(os.environ):
        _check_sign_on(sign_on)
    database, _ = wait_for_database(options, 0 if options.database.startswith("sqlite") else _DATABASE_WAIT_SECONDS)
    with closing(database):
        if sign_on:
            database.write(keys.close_service)
        for name in keys.ENVIRONMENT_KEYS:
            if key := os.environ.get(name, "").strip():
                if not database.write(keys.adopt, key, name):
                    logs.error(f"{name} was revoked or replaced, and does not work; set a new value")
                if len(key) < _SHORT_KEY:
                    logs.warning(f"{name} is short enough to guess; use 32 random characters or more")
        if not (is_loopback(options.host) or options.allow_anonymous or database.read(keys.every)):
            raise InvalidInput(
                "there is no key yet, so anyone who can reach this address could use the service. Run `demur keys "
                f"create NAME --role admin`, or set {keys.ENVIRONMENT_KEY_NAME}, or give --allow-anonymous",
                f"--host {options.host}",
            )


def check_models_dir(options: Options) -> None:
    if not Path(options.models_dir).is_dir():
        raise InvalidInput("no such folder; `demur train` makes one, and `demur demo` needs none", options.models_dir)
    if any(Path(options.models_dir).glob(f"[0-9]*/{MANIFEST}")):
        raise InvalidInput("is one model's folder; name the folder that holds it", options.models_dir)


def open_for_learner(options: Options) -> Database:
    """It makes no SQLite file: one that is missing is not the service's."""
    if options.database.startswith("sqlite"):
        return open_database(options.database, create=False)
    return wait_for_database(options, _DATABASE_WAIT_SECONDS)[0]


def _check_sign_on(config: SignOnConfig) -> None:
    """The provider is not called. While it is down, keys and sessions must go on working."""
    import_module("demur.auth.sign_on.provider")  # A missing extra is reported here, and not by each worker.
    if not config.groups:
        logs.warning("DEMUR_OIDC_GROUPS gives no group a role, so nobody can sign in through the provider")


def wait_for_database(options: Options, seconds: float) -> tuple[Database, ids.IdMask]:
    """A database server often starts, or restarts, at the same time as the service."""

    @retry(
        retry=retry_if_exception_type(Unavailable),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(1),
        before_sleep=lambda s: logs.warning("waiting for the database", cause=s.outcome and str(s.outcome.exception())),
        reraise=True,
    )
    def attempt() -> tuple[Database, ids.IdMask]:
        with ExitStack() as on_failure:
            database = open_database(options.database, connections=options.database_connections)
            on_failure.callback(database.close)
            mask = database.write(ids.load_mask)
            on_failure.pop_all()
            return database, mask

    return attempt()
