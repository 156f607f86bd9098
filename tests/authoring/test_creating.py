"""Starting a model with no labels, by the command and through the API."""

import json
import tomllib
from contextlib import closing

import pytest

from demur.auth import keys
from demur.client import Client
from demur.db import open_database
from demur.errors import Conflict, Forbidden, InvalidInput
from tests.support.server import Server


def manifest_of(folder):
    return json.loads((folder / "1/manifest.json").read_text())


def test_create_keeps_the_order_of_the_options_and_turns_learning_and_the_promise_on(demur, tmp_path):
    folder, policy = tmp_path / "tickets", {"max_class_error_rates": {"late, paid": 0.03, "*": 0.1}}
    features = ["--number", "age", "--text", "body", "--category", "plan", "--number=sum"]
    options = ["--classes", 'refund, "late, paid"', *features, "--encoder", tmp_path, "--policy", json.dumps(policy)]
    assert '"age" (number), "body" (text), "plan" (category), "sum" (number)' in demur("create", folder, *options).out

    manifest, settings = manifest_of(folder), tomllib.loads((folder / "serving.toml").read_text())
    assert [feature["name"] for feature in manifest["features"]] == ["age", "body", "plan", "sum"]
    assert (manifest["classes"], manifest["format"]) == (["refund", "late, paid"], 2)
    assert manifest["origin"] == {"loss": "ce", "encoder": str(tmp_path.resolve())}
    assert (settings["policy"], settings["live"]) == (policy, True)
    assert {"every_labels": 500, "promote": "ask"}.items() <= settings["learning"].items()
    assert "has versions already" in demur("create", folder, *options, code=2).err


def test_create_keeps_a_serving_toml_that_was_there(demur, tmp_path):
    (tmp_path / "serving.toml").write_text("audit_rate = 0.5\n[targets]\nmax_error_rate = 0.1\n")
    demur("create", tmp_path, "--classes", "a,b", "--number", "x", "--policy", '{"cost": 0.1}')
    settings = tomllib.loads((tmp_path / "serving.toml").read_text())
    assert (settings["audit_rate"], settings["targets"]) == (0.5, {"max_error_rate": 0.1})
    assert (settings["policy"], settings["live"], settings["learning"]["promote"]) == ({"cost": 0.1}, False, "ask")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "excel.csv",
            '\ufeffrefund,\r\n"late, paid",\r\n,\r\n caf\u0065\u0301 \r\n'.encode(),
            ["refund", "late, paid", "café"],
        ),
        ("list.json", b'["a", "b"]', ["a", "b"]),
        ("headed.csv", b"Label\na\nb\n", 'line 1: "Label" looks like a heading'),
        ("titled.csv", b"Our topics\n\na\nb\n", 'line 1: "Our topics" looks like a heading'),
        ("spaced.txt", b"a\n\nb\n\nc\n", ["a", "b", "c"]),
        ("two.csv", b"a\nb;what b means\n", "line 2: "),
        ("twice.txt", b"a\nb\na\n", '"a" is given 2 times'),
        ("wide.txt", "a\nb\n".encode("utf-16"), "is not UTF-8"),
    ],
)
def test_a_file_of_classes_is_read_rightly_or_refused_with_the_cause(demur, tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    command, folder = ["--classes-file", tmp_path / name, "--text", "body"], tmp_path / "model"
    if isinstance(expected, str):
        assert expected in demur("create", folder, *command, code=2).err
        assert not folder.exists()
    else:
        demur("create", folder, *command)
        assert manifest_of(folder)["classes"] == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--classes", "a,b"], "at least one feature"),
        (["--classes", "a", "--text", "t"], "--classes: a model needs at least two classes"),
        (["--classes", "a,b", "--text", "t", "--number", "t"], '"t" is given 2 times'),
        (["--classes", "a,b", "--text", "t", "--loss", "ova-hinge"], "--loss: should be 'ce'"),
        (["--classes", "a,b", "--image", "i", "--encoder", "none"], "images need an encoder"),
        (["--classes", "a,b", "--text", "t", "--policy", '{"max_class_error_rates": {"c": 0.1}}'], 'unknown class "c"'),
    ],
)
def test_create_writes_nothing_if_an_option_is_wrong(demur, tmp_path, options, cause):
    assert cause in demur("create", tmp_path / "model", *options, code=2).err
    assert not (tmp_path / "model").exists()


def test_an_owner_creates_a_model_in_an_empty_service_and_it_outlasts_a_restart(database_url, demur, tmp_path):
    with closing(open_database(database_url)) as database:
        key = database.write(keys.create, "Ola", "owner", ("tickets", "pushed"))
        callers = database.write(keys.create, "app", "caller")
    with Server(tmp_path, database=database_url) as server, Client(server.url, key) as owner:

        def create(name="tickets", **options):
            return owner.create_model(name, ["refund", "other"], {"body": "text"}, **options)

        with pytest.raises(Forbidden, match="only a model that you own"):
            create("claims")
        for folder in (str(tmp_path), "../models", "models", "~"):
            with pytest.raises(InvalidInput, match="encoder: expected a name on the Hugging Face hub"):
                create(encoder=folder)
        demur("create", tmp_path / "pushed", "--classes", "a,b", "--text", "t", "--encoder", tmp_path)
        with pytest.raises(InvalidInput, match="encoder: expected a name on the Hugging Face hub"):
            owner.push("pushed", tmp_path / "pushed/1")
        assert owner.models() == []

        model = create(policy={"max_error_rate": 0.03}, encoder="none")
        assert (model.version, model.no_model) == (1, True)
        with pytest.raises(Conflict, match="choose another name"):
            create()
        settings = owner.settings("tickets").settings
        assert (settings["live"], settings["learning"] is None) == (True, False)
        assert manifest_of(owner.pull("tickets", tmp_path / "pulled").parent)["origin"]["encoder"] == "none"

        server.restart()
        assert server.client(callers).predict("tickets", ["my card is lost"])[0]["reason"] == "no_model"
