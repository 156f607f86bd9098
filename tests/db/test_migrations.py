"""Migrations, on both databases."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from demur.db import connect, open_database, schema
from demur.errors import Conflict
from tests.support.store import REJECTED

NEWEST = len(schema.MIGRATIONS)


def test_replicas_that_start_together_migrate_once(database_url):
    together = threading.Barrier(6)

    def start(_):
        together.wait()
        open_database(database_url).close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(start, range(6)))
    with closing(connect(database_url)) as database:
        applied = database.read(lambda tx: tx.run("SELECT version FROM demur_migrations ORDER BY version"))
    assert applied == [(number,) for number in range(1, NEWEST + 1)]


def test_a_later_migration_is_applied_whole_or_not_at_all(database, model, monkeypatch):
    (decision,) = model.record([REJECTED])
    extra = "CREATE TABLE extra (a INTEGER);"
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, extra + "SELECT * FROM absent;"])
    with pytest.raises(Exception, match="absent"):
        schema.migrate(database)
    assert not database.read(lambda tx: tx.columns_of("extra"))
    schema.MIGRATIONS[-1] = extra
    assert schema.migrate(database) == (NEWEST, NEWEST + 1)
    assert model.claim()[0].id == decision


def test_a_newer_schema_is_refused_and_not_touched(database, database_url, demur):
    database.write(lambda tx: tx.run("INSERT INTO demur_migrations (version, applied_at) VALUES (99, 0)"))
    assert "newer than this release" in demur("migrate", "--database", database_url, code=2).err
    assert database.read(lambda tx: tx.run("SELECT max(version) FROM demur_migrations")) == [(99,)]


def test_another_programs_database_is_refused(database_url):
    with closing(connect(database_url)) as database:
        database.write(lambda tx: tx.run_script("CREATE TABLE reviews (stars INTEGER)"))
    with pytest.raises(Conflict, match="another program's table reviews"):
        open_database(database_url)


def test_an_upgrade_remembers_who_skipped_or_judged_a_waiting_review(database_url):
    with closing(connect(database_url)) as database:
        database.write(schema.upgrade, 1)
        columns = """decision, model, bundle, caller, kind, state, priority, verdicts_needed, suggestion, created_at,
                     holder, released_at"""
        skipped, judged, settled = (f"{'a' * 32}-{row}" for row in range(3))
        rows = [
            (skipped, "m", 1, "", "review", "pending", 0, 1, 0, 1.0, "r1", 2.0),
            (judged, "m", 1, "", "review", "pending", 0, 2, 0, 1.0, None, None),
            (settled, "m", 1, "", "review", "resolved", 0, 2, 0, 1.0, "r1", 2.0),
        ]
        verdicts = [(decision, "r2", "lease", 0, 3.0) for decision in (judged, settled)]
        with database.transaction(write=True) as tx:
            tx.insert("reviews", columns, rows)
            tx.insert("verdicts", "decision, reviewer, lease, label, created_at", verdicts)
        schema.migrate(database)
        with database.transaction(write=False) as tx:
            assert tx.run("SELECT decision, reviewer, skipped_at FROM skips") == [(skipped, "r1", 2.0)]
            assert tx.run("SELECT decision FROM verdicts WHERE waiting = 1") == [(judged,)]
