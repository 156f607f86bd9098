from contextlib import closing

import pytest

from demur.store import open_database
from tests.support.store import StoredModel


@pytest.fixture
def database(database_url):
    with closing(open_database(database_url)) as opened:
        yield opened


@pytest.fixture
def model(database):
    return StoredModel(database)
