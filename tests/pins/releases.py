"""Makes what users would have stored with this release: python -m tests.pins.releases tests/pins/stored/NUMBER

Run it when a format gets a new version, and never over an old folder. The data is made up, and the verdicts simulated.
Every table gets rows but those of `LEFT_EMPTY`, which says why.
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from demur.db import connect, schema
from tests.pins.making.models import MORE_QUESTIONS, demur, write_models
from tests.pins.making.pages import pages
from tests.pins.making.usage import use
from tests.pins.readings import QUESTIONS, answers, readings
from tests.support import postgres
from tests.support.server import Server

LEFT_EMPTY = {
    *("webhooks", "deliveries"),  # They need a receiver, whose address would be stored.
    *("people", "sessions"),  # They need a provider of single sign-on.
    *("waiting_events", "live_inbox"),  # A job empties them within a second.
}


def read(release, name):
    """A stored file, which may be compressed."""
    plain = release / name
    return plain.read_bytes() if plain.exists() else gzip.decompress((release / f"{name}.gz").read_bytes())


def load(release, url):
    """Fills an empty database with what the release stored in that kind of store. Returns the store's name."""
    store = url.partition(":")[0]
    content = read(release, store)
    if store == "sqlite":
        Path(url.removeprefix("sqlite:///")).write_bytes(content)
    else:
        command = [postgres.programs() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(command, input=content, check=True, stdout=subprocess.DEVNULL)
    return store


def make(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary, postgres.Postgres(synced=False) as postgresql:
        scratch, expected = Path(temporary), {"questions": MORE_QUESTIONS}
        write_models(folder / "models", scratch)
        for store, url in (("sqlite", f"sqlite:///{scratch}/demur.db"), ("postgresql", postgresql.new_database())):
            shutil.copytree(folder / "models", scratch / store / "models")
            with Server(scratch / store, database=url) as server:
                keys, ids = use(server)
                own = {"keys": keys, "ids": ids, "readings": readings(server.client(keys["a"]), ids)}
                own["pages"] = pages(server, keys, ids)
            _check_tables(url)
            _save(url, folder, scratch)
            with Server(scratch / store, database=url) as server:  # Asking stores more rows, so it comes last.
                api = server.client(keys["a"])
                expected["answers"] = answers(api, QUESTIONS)
                expected[store] = own | {"answers": answers(api, MORE_QUESTIONS)}
        text = json.dumps(expected, separators=",:") + "\n"
        (folder / "expected.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def _check_tables(url):
    with closing(connect(url)) as database:
        empty = database.read(lambda tx: {name for name in schema.TABLES if not tx.one(f"SELECT 1 FROM {name}")})
    assert empty <= LEFT_EMPTY, f"making/usage.py leaves no row in {sorted(empty - LEFT_EMPTY)}"


def _save(url, folder, scratch):
    """An SQLite database is kept as its file. One in PostgreSQL is kept as a dump, and as `demur backup` writes it."""
    if url.startswith("sqlite"):
        with closing(connect(url)) as sqlite:
            sqlite.seal()
        files = {"sqlite": Path(url.removeprefix("sqlite:///")).read_bytes()}
    else:
        dump = subprocess.check_output([postgres.programs() / "pg_dump", "--no-owner", url])
        dump = re.sub(rb"(?m)^\\(un)?restrict .*", b"", dump)  # an older psql would stop at these
        demur("backup", backup := scratch / "backup.db", "--database", url)
        files = {"postgresql": dump, "backup": backup.read_bytes()}
    for name, content in files.items():
        assert bytes(scratch) not in content, f"{name} names a temporary folder"
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    make(Path(sys.argv[1]))
