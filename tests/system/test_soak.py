"""Short rounds of what `make soak` does, on loopback."""

import os
import shutil

import pytest

from benchmarks.faults.breaks import BREAKS
from benchmarks.faults.broken import patched
from tests.support.chaos import rounds, syncs
from tests.support.chaos.checks import CHECKS


def violations_of(result):
    return {name: found for name, found in result["violations"].items() if found}


def test_two_workers_on_sqlite_lose_nothing_when_killed(tmp_path):
    result = rounds.run(tmp_path, postgresql=False, kills=3)
    assert result["done"]["verdicts"] > 10
    assert result["done"]["calls that failed: refused"]
    assert not violations_of(result)


def test_two_replicas_lose_nothing_when_killed_or_when_postgresql_fails_over(tmp_path, postgres):
    result = rounds.run(tmp_path, postgresql=True, kills=3, disturbances=["failover"])
    assert result["done"]["verdicts"] > 10
    assert result["done"]["calls that failed: refused"]
    assert not violations_of(result)


@pytest.mark.skipif(not (shutil.which("strace") or os.environ.get("CI")), reason="strace is not installed")
def test_nothing_is_sent_before_sqlite_has_synced_it(tmp_path):
    result = syncs.run(tmp_path, cases=6)
    assert result["done"].keys() == {"decision", "claim", "verdict", "event", "revision"}
    assert not violations_of(result)


def test_every_check_has_a_broken_build_whose_patch_still_applies():
    assert {each.check for each in BREAKS} == {*CHECKS, syncs.CHECK}
    for each in BREAKS:
        compile(patched(each), each.file, "exec")
