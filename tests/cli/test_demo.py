"""The first things that a new user runs."""

import base64
import io
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from demur.demo import history
from tests.support.server import Server, wait_until

ROOT = Path(__file__).parents[2]


@contextmanager
def running_demo(folder, *options, **env):
    with Server(folder, *options, command=["demo"], env=env) as server:
        wait_until(lambda: "Ctrl-C" in server.output)
        yield server


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """As on the base install: no package of an extra can be imported."""
    missing = tmp_path_factory.mktemp("missing")
    for package in ("torch", "tokenizers", "polars", "onnx", "PIL"):
        (missing / f"{package}.py").write_text(f"raise ModuleNotFoundError(name={package!r})")
    with running_demo(tmp_path_factory.mktemp("demo"), PYTHONPATH=":".join([str(missing), *sys.path])) as server:
        yield server


def with_earlier_database(folder):
    """The demo keeps a database that it finds, and simulates nothing in it."""
    (kept := folder / "data" / "demur" / "demo").mkdir(parents=True)
    (kept / "demo.db").touch()
    return folder


def answers_of(script, folder):
    """The JSON documents that a shell script prints."""
    text = subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()
    answers = []
    while text:
        answer, end = json.JSONDecoder().raw_decode(text)
        answers.append(answer)
        text = text[end:].strip()
    return answers


def test_the_demo_serves_its_models_with_cases_in_the_queue(demo):
    names = [model["name"] for model in demo.api.read("/v1/models")["models"]]
    assert names == ["breast-cancer", "digits", "simulated-tickets"]
    assert "max_class_reject_rates" in demo.api.read("/v1/models/breast-cancer")["policy"]
    for model in ("breast-cancer", "digits"):
        assert "review" in {review["kind"] for review in demo.api.reviews(model=model)}


def test_the_demo_opens_on_simulated_weeks_with_a_drift_a_promotion_and_a_shadow(demo):
    """If a change to the gate or to live control makes this fail, run `python models/rebuild.py tickets`."""
    assert re.search(r"http://\S+", demo.output)[0] == f"{demo.url}/review#/learning/simulated-tickets"
    last, *earlier = runs = demo.api.read("/v1/models/simulated-tickets/learning")["runs"]
    assert last["state"] in ("shadow", "ready")
    assert [run["state"] for run in earlier].count("promoted") >= 2
    assert len(runs) == len(list(history.TRAININGS.iterdir()))

    quality = demo.api.read("/v1/models/simulated-tickets/quality", window=30 * 86_400)
    daily = [day["arrivals"] / day["decisions"] for day in quality["series"] if day["decisions"] >= 40]
    assert daily[0] == 1
    assert max(daily[9:14]) > 1.5 * max(np.mean(daily[6:9]), np.mean(daily[-4:]))  # The drift, and the recovery.
    assert quality["live"]["state"] == "holding"
    assert quality["audited_error_rate"]["lower"] < 0.03
    assert demo.api.reviews(model="simulated-tickets")[0]["instance"]["ticket"]
    assert [entry for entry in demo.log if entry["level"] != "info"] == []


def test_the_demo_sends_each_digit_as_a_picture(demo):
    review = demo.api.reviews(model="digits")[0]
    picture = Image.open(io.BytesIO(base64.b64decode(review["context"]["Scan"].removeprefix("data:image/png;base64,"))))
    ink = 16 * (1 - np.asarray(picture) / 255)
    assert ink.round().tolist() == np.reshape(list(review["instance"].values()), (8, 8)).tolist()


def test_the_readmes_calls_work_as_printed(demo):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), flags=re.DOTALL)
    (script,) = (block for block in blocks if "models/digits" in block)
    predicted, claimed, resolved, final = answers_of(
        script.replace("localhost:8000", f"localhost:{demo.port}"), demo.folder
    )
    assert [(d["outcome"], d["queued"]) for d in predicted["decisions"]] == [("rejected", True)]
    assert claimed["reviews"][0]["id"] == resolved["id"] == final["id"] == predicted["decisions"][0]["id"]
    assert (final["status"], final["label"], final["decided_by"]) == ("decided", resolved["label"], "reviewer")


def test_the_clients_page_works_as_printed(demo):
    pages = "".join((ROOT / "docs" / "reference" / page).read_text() for page in ("client.md", "open-inference.md"))
    own, triton = re.findall(r"```python\n(.*?)```", pages, flags=re.DOTALL)
    with running_demo(with_earlier_database(demo.folder / "other")) as other:  # the first script empties the queue
        scripts = (script.replace(":8000", f":{other.port}") for script in (own, triton))
        said = [subprocess.check_output([sys.executable, "-c", script], text=True) for script in scripts]
    assert said[0] == "['8']\n"
    assert said[1].count("b'") == 4


def test_the_calls_that_the_demo_prints_work(demo):
    script = demo.output[demo.output.index("  # Decide") : demo.output.index("Stop it")].strip().rsplit("\n", 1)[0]
    predicted, claimed, resolved, final = answers_of(script, demo.folder)
    assert predicted["decisions"]
    assert claimed["reviews"][0]["id"] == resolved["id"] == final["id"]
    assert final["label"] == resolved["label"]


def test_verdicts_are_kept_between_runs_until_the_demo_is_started_afresh(tmp_path):
    with running_demo(with_earlier_database(tmp_path)) as first:
        assert "To see a model learn" in first.output
        assert f"kept in {tmp_path}/data/demur/demo" in first.output
        (review,) = first.api.claim("digits")
        first.api.act(review, "resolve", label="7")
        waiting = first.api.reviews()
        with running_demo(tmp_path, "--fresh") as beside:
            assert "Nothing is kept from this run" in beside.output
            beside.api.decision(review, 404)
    with running_demo(tmp_path) as second:
        assert second.api.decision(review)["label"] == "7"
        assert second.api.reviews() == waiting
    with running_demo(tmp_path, "--fresh") as third:
        third.api.decision(review, 404)
        assert third.api.reviews(model="digits")
        assert "#/learning/simulated-tickets" in third.output


@pytest.mark.parametrize("model", ["breast-cancer", "digits"])
def test_the_demo_models_do_well_on_their_held_out_rows(demur, model):
    folder = ROOT / "models" / model
    options = ["--label", "label", "--policy", '{"cost": 0.05}', "--json"]
    rates = json.loads(demur("evaluate", folder, folder / "sample.csv", *options).out)
    assert 0 < rates["reject_rate"] < 0.35
    assert rates["error_rate"] < 0.05
