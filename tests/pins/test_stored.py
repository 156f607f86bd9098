"""What users stored with each release opens whole. The folders under stored/ never change."""

import json
import shutil
from contextlib import closing
from itertools import groupby
from pathlib import Path

import pytest

from demur.db import connect, schema
from tests.pins import releases
from tests.pins.readings import QUESTIONS, answers, page, readings
from tests.support.server import Server

RELEASES = sorted(Path(__file__).with_name("stored").iterdir(), key=lambda folder: int(folder.name))


def assert_holds(found, expected, where="."):
    """A later release may say more. Numbers may differ as much as two processors' arithmetic does."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        for i, (own, value) in enumerate(zip(found, expected, strict=True)):
            assert_holds(own, value, f"{where}/{i}")
    else:
        assert found == (pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected), where


def decisions(api, **filters):
    """A slow search gives a part and a cursor."""
    found = api.read("/v1/decisions", limit=10_000, **filters)
    rest = found["next_cursor"] and decisions(api, **filters | {"cursor": found["next_cursor"]})
    return found["decisions"] + (rest or [])


def in_row_order(reviews):
    """The first release listed a request's reviews by the text of their ids, so that row 10 came before row 2."""
    requests = groupby(reviews, key=lambda review: review["id"].partition("-")[0])
    return [review for _, own in requests for review in sorted(own, key=lambda each: int(each["id"].partition("-")[2]))]


@pytest.mark.parametrize("way", ["in place", "from a backup"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_releases_models_and_database_serve_as_they_did(release, way, database_url, tmp_path, demur):
    expected = json.loads(releases.read(release, "expected.json"))
    if way == "in place":
        own = expected[releases.load(release, database_url)]
    else:  # The first folder has no backup. test_released_code.py shows that its SQLite file holds the same.
        name, source = ("sqlite", "sqlite") if release.name == "1" else ("backup", "postgresql")
        own = expected[source]
        (tmp_path / "backup.db").write_bytes(releases.read(release, name))
        demur("restore", tmp_path / "backup.db", "--database", database_url)
    shutil.copytree(release / "models", tmp_path / "models")
    with Server(tmp_path, database=database_url) as server:
        api = server.client(own["keys"]["a"])
        server.client(own["keys"]["b"]).read("/v1/models", 401)
        listed = decisions(api)
        assert set(own["ids"]) <= {each["id"] for each in listed}
        judged = [each for each in listed if (each["outcome"], each["status"]) == ("rejected", "decided")]
        assert decisions(api, outcome="rejected", status="decided") == judged != []
        reviews = {status: in_row_order(each) for status, each in own["readings"]["reviews"].items()}
        assert_holds(readings(api, own["ids"]), own["readings"] | {"reviews": reviews})
        for name, pages in own.get("pages", {}).items():
            reader = server.client(own["keys"][name])
            for path, content in pages.items():
                assert_holds(page(reader, path), content, path)

        (waiting,) = api.claim("trained")
        assert (waiting["id"], waiting["context"]) == (own["ids"][-1], "waits")
        api.act(waiting, "resolve", label="bad")
        assert api.events()[-1]["decision"] == waiting["id"]
        assert_holds(answers(api, QUESTIONS), expected["answers"])
        assert_holds(answers(api, expected.get("questions", {})), own.get("answers", {}))
    demur("export-labels", "trained", "--out", labels := tmp_path / "labels.csv", "--database", database_url)
    resolved = [each for each in own["readings"]["reviews"]["resolved"] if each["model"] == "trained"]
    assert len(labels.read_text().splitlines()) > len(resolved) > 0


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_no_released_migration_was_edited(release, tmp_path):
    query = "SELECT sql FROM sqlite_schema ORDER BY name"
    releases.load(release, old := f"sqlite:///{tmp_path}/old.db")
    with closing(connect(old)) as released, closing(connect(f"sqlite:///{tmp_path}/new.db")) as fresh:
        fresh.write(schema.upgrade, released.read(schema.version))
        assert released.read(lambda tx: tx.run(query)) == fresh.read(lambda tx: tx.run(query))
