"""The tutorials, command by command."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.server import Server, wait_until


def scripts(page):
    return re.findall(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.S)


def run(script, folder, warnings=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # as if its environment were activated
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    assert done.stderr.lower().count("warning") == warnings
    return done


def test_the_tutorial_works_as_printed(tmp_path):
    _install, table, train, evaluate, settle, serve, send, review, read = scripts("tutorial.md")
    run(table, tmp_path)
    assert "every training row has the same" in run(train, tmp_path, warnings=1).stderr
    evaluated = run(evaluate, tmp_path)
    assert evaluated.stderr.splitlines()[-1] in settle.splitlines()
    run(settle, tmp_path)

    with Server(tmp_path, command=shlex.split(serve)[1:]) as server:
        send, review, read = (script.replace(":8000", f":{server.port}") for script in (send, review, read))
        assert server.api.read("/v1/models/scans")["policy"] == {"max_error_rate": 0.03, "guarantee": 0.95}
        run(send, tmp_path)
        waiting = server.api.reviews()
        run(review, tmp_path)
        assert server.api.reviews() == []
        rate = json.loads(run(read, tmp_path).stdout)

    with (tmp_path / "new.csv").open() as file:
        digit_of = {tuple(map(float, row[:-1])): row[-1] for row in list(csv.reader(file))[1:]}
    audits = [case for case in waiting if case["kind"] == "audit"]
    wrong = [case for case in audits if case["suggestion"] != digit_of[tuple(case["instance"].values())]]
    assert (rate["audits"], rate["errors"]) == (len(audits), len(wrong))
    assert len(audits) > 100
    assert all(case["context"]["Scan"].startswith("data:image/png;base64,") for case in waiting)

    # The service rejects what `evaluate` said it would, and that leaves most of the work to the model.
    rejected = (len(waiting) - len(audits)) / len(digit_of)
    assert re.search(r"rejected +(\S+)", evaluated.stdout)[1] == f"{rejected:.2%}"
    assert 0 < rejected < 0.3
    assert float(re.search(r"wrong among accepted +(\S+)%", evaluated.stdout)[1]) < 3


def test_the_text_tutorial_reaches_a_live_promise_within_its_first_tickets(tmp_path):
    tickets, create, settle, serve, send, read = scripts("tutorial-text.md")
    for script in (tickets.replace("range(4000)", "range(400)"), create, settle):
        run(script, tmp_path)

    with Server(tmp_path, command=shlex.split(serve)[1:]) as server:
        send, read = (script.replace(":8000", f":{server.port}") for script in (send, read))
        printed = run(send, tmp_path).stdout
        assert server.api.reviews() == []
        wait_until(lambda: server.api.read("/v1/models/tickets")["version"] > 1)
        assert "at most 3% of the accepted decisions" in run(read, tmp_path).stdout

    assert re.fullmatch(r"tickets  400   version [12]   to people +\d+%\n", printed)
