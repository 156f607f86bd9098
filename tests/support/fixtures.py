"""Databases and servers for tests. Whatever takes `database_url` or `server` runs on both stores."""

import os
from contextlib import closing
from itertools import count

import pytest

from demur.db import open_database
from tests.support import postgres as postgresql
from tests.support.bundles import write_claims
from tests.support.server import Server, wait_until
from tests.support.store import StoredModel

_model_numbers = count()


@pytest.fixture(scope="session")
def postgres():
    if not postgresql.programs():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PostgreSQL's programs (initdb) are not installed, so nothing is tested on PostgreSQL")
    with postgresql.Postgres(synced=False) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    """A function that gives the URL of an empty database. With `migrated`, it may have its tables already."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    return lambda migrated=False: f"sqlite:///{tmp_path_factory.mktemp('database')}/demur.db"


@pytest.fixture
def database_url(new_database, request):
    """It has no tables, unless the test also takes `database`."""
    url = new_database(migrated="database" in request.fixturenames)
    server = request.getfixturevalue("postgres") if url.startswith("postgresql") else None
    yield url
    if server:  # Hundreds of databases would otherwise be written to the disk.
        server.drop(url)


@pytest.fixture
def database(database_url):
    with closing(open_database(database_url)) as opened:
        yield opened


@pytest.fixture
def model(database):
    return StoredModel(database)


@pytest.fixture(scope="module")
def server(new_database, tmp_path_factory):
    """Shared by a module's tests, which each add models of their own."""
    with Server(tmp_path_factory.mktemp("server"), database=new_database(migrated=True)) as running:
        yield running


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture
def add_model(server):
    """Adds the claims model to the running server under a new name, with these settings, and returns the name."""

    def add(settings="", audit_rate=0, write=write_claims):
        name = f"model-{next(_model_numbers)}"
        write(draft := server.folder / name)
        (draft / "serving.toml").write_text(f"version = 1\naudit_rate = {audit_rate}\n{settings}\n")
        draft.rename(server.models / name)
        wait_until(lambda: any(e["message"] == "model loaded" and e["model"] == name for e in server.log))
        return name

    return add
