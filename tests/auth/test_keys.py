"""Making keys with a scope, and what becomes of them in an upgrade and a restore."""

import hashlib
from contextlib import closing

from demur.auth import keys
from demur.db import open_database
from demur.db.backup import back_up, restore


def test_the_command_line_makes_and_lists_scopes_and_warns_of_a_model_that_is_not_there(demur, database_url, model):
    def create(name, *models, code=0):
        scope = [word for each in models for word in ("--model", each)]
        return demur("keys", "create", name, "--role", "owner", *scope, "--database", database_url, code=code)

    assert create("everything").err == create("one", "m", "m").err == ""
    assert 'there is no model "later" yet; the models are "m"' in create("two", "m", "later").err
    for wrong in ("", "a,b", "models/m", "*"):
        assert "cannot name a model" in create("wrong", wrong, code=2).err
    assert "exists" in create("one", "later", code=2).err
    rows = [line.split("\t") for line in demur("keys", "list", "--database", database_url).out.splitlines()]
    assert {row[0]: (row[1], row[4]) for row in rows} == {
        "everything": ("owner", "all models"),
        "one": ("owner", "only m"),
        "two": ("owner", "only later, m"),
    }


def test_the_command_line_makes_and_lists_keys_for_queues_and_for_machines(demur, database_url):
    def create(name, *options, role="reviewer", code=0):
        return demur("keys", "create", name, "--role", role, *options, "--database", database_url, code=code)

    create("anna", "--queue", "de", "--queue", "at")
    create("llm", "--machine")
    assert "cannot name a queue" in create("wrong", "--queue", "de,at", code=2).err
    assert "is for the role reviewer" in create("wrong", "--machine", role="admin", code=2).err
    rows = [line.split("\t") for line in demur("keys", "list", "--database", database_url).out.splitlines()]
    assert {row[0]: (row[1], row[5]) for row in rows} == {
        "anna": ("reviewer", "queues at, de"),
        "llm": ("reviewer (machine)", "all queues"),
    }


def test_a_replica_of_the_first_release_refuses_the_keys_that_it_would_misread(database):
    made = [("plain", "caller", ()), ("scoped", "admin", ["m"]), ("owner", "owner", ())]
    made += [("queued", "reviewer", (), ["de"]), ("machine", "reviewer", (), (), True)]
    hashes = {each[0]: hashlib.sha256(database.write(keys.create, *each).encode()).hexdigest() for each in made}
    # That release reads this table alone. It is open while there is no row, and fails on a role that it does not know.
    rows = database.read(lambda tx: tx.run("SELECT hash, name, role FROM api_keys WHERE revoked_at IS NULL"))
    assert {name: digest in hashes.values() for digest, name, _ in rows} == {
        "plain": True,
        "scoped": False,
        "owner": False,
        "queued": False,
        "machine": False,
    }
    assert {role for *_, role in rows} <= {"caller", "reviewer", "monitor", "admin"}


def test_a_scoped_key_in_the_environment_does_not_become_an_admins(database):
    key = database.write(keys.create, "team", "monitor", ["m"])
    assert database.write(keys.adopt, key)
    assert [(each.name, each.role, each.models) for each in database.read(keys.every)] == [("team", "monitor", ("m",))]


def test_a_restored_key_keeps_its_role_and_models(database, new_database, tmp_path):
    key = database.write(keys.create, "team", "owner", ["m"])
    back_up(database, tmp_path / "backup.db")
    with closing(open_database(new_database())) as restored:
        restore(tmp_path / "backup.db", restored)
        (found,) = restored.read(keys.every)
    assert (found.hash, found.role, found.models) == (hashlib.sha256(key.encode()).hexdigest(), "owner", ("m",))
