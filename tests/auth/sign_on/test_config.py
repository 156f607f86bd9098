import subprocess
import sys

import pytest

from demur.auth.sign_on.claims import read_account
from demur.auth.sign_on.config import read_config
from demur.errors import InvalidInput
from tests.support.server import free_port

LEAST = {"DEMUR_OIDC_ISSUER": "https://id.example/realm/", "DEMUR_OIDC_CLIENT_ID": "demur"}


def test_variables_that_are_empty_leave_sign_on_off():
    assert read_config({"DEMUR_OIDC_ISSUER": "", "DEMUR_OIDC_CLIENT_ID": " ", "DEMUR_PORT": "1"}) is None


def test_groups_are_the_same_from_json_and_from_a_toml_file_saved_on_windows(tmp_path):
    text = (
        '["Prüfer"]\r\nrole = "reviewer"\r\nqueues = ["de"]\r\n[[leads]]\r\nrole = "owner"\r\nmodels = ["claims"]\r\n'
    )
    (tmp_path / "groups.toml").write_bytes(text.encode("utf-8-sig"))
    inline = '{"Prüfer": {"role": "reviewer", "queues": ["de"]}, "leads": [{"role": "owner", "models": ["claims"]}]}'
    for value in (inline, str(tmp_path / "groups.toml")):
        groups = read_config(LEAST | {"DEMUR_OIDC_GROUPS": value}).groups
        assert {name: [(g.role, g.models, g.queues) for g in grants] for name, grants in groups.items()} == {
            "Prüfer": [("reviewer", None, ["de"])],
            "leads": [("owner", ["claims"], None)],
        }


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("ISSUER", "", "DEMUR_OIDC_ISSUER: is required"),
        ("CLIENT_ID", "", "DEMUR_OIDC_CLIENT_ID: is required"),
        ("ISSUER", "http://id.example", "DEMUR_OIDC_ISSUER: expected an address that starts with https://"),
        ("ISUER", "https://id.example", "DEMUR_OIDC_ISUER: is not a known key"),
        ("SESSION_SECONDS", "8h", "DEMUR_OIDC_SESSION_SECONDS: should be a valid integer"),
        ("GROUPS", "no-such.toml", "no-such.toml: No such file"),
        ("GROUPS", "{reviewers}", "DEMUR_OIDC_GROUPS: cannot be read"),
        ("GROUPS", '{"a": {"role": "caller"}}', r"a\[0\].role: should be 'reviewer'"),
        ("GROUPS", '{"a": {"role": "admin", "model": ["claims"]}}', "model: is not a known key"),
        ("GROUPS", '{"a": {"role": "admin", "models": []}}', "models: list should have at least 1 item"),
        ("GROUPS", '{"a": {"role": "admin", "models": "claims"}}', "models: should be a valid list"),
        ("GROUPS", '{"a": {"role": "admin", "queues": ["d e"]}}', 'queues: "d e" cannot name a queue'),
    ],
)
def test_a_mistake_is_named_and_never_read_as_wider_access(name, value, message):
    with pytest.raises(InvalidInput, match=message):
        read_config(LEAST | {f"DEMUR_OIDC_{name}": value})


def test_serving_without_the_extra_says_what_to_install(tmp_path):
    hide = "class Hide:\n def find_spec(name, *_):\n  if name == 'authlib': raise ModuleNotFoundError(name=name)\n"
    program = f"import os, sys\n{hide}sys.meta_path.insert(0, Hide)\nos.environ.update({LEAST})\n"
    program += "from demur.cli import main\nmain(['serve', '.', '--port', sys.argv[1]])"
    command = [sys.executable, "-c", program, str(free_port())]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (ran.returncode, 'needs the "sso" extra' in ran.stderr) == (2, True), ran.stderr


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({"name": " Zoe\u0308\n\u202eNg\x00 ", "email": "z@example.org"}, "Zoë Ng"),
        ({"name": "\u200d", "preferred_username": "zng"}, "zng"),
        ({"name": ["no text"], "email": "z@example.org"}, "z@example.org"),
        ({"name": "x" * 5000}, "x" * 90),
        ({}, "id-7"),
    ],
    ids=range(5),
)
def test_a_name_is_one_short_line_from_the_best_claim_that_has_one(claims, name):
    assert read_account({"sub": "id-7"} | claims, "groups").name == name


@pytest.mark.parametrize(
    ("claim", "claims", "groups"),
    [
        ("groups", {"groups": "only one"}, {"only one"}),
        ("groups", {"groups": ["a", 7, {"b": 1}]}, {"a"}),
        ("realm_access.roles", {"realm_access": {"roles": ["a"]}}, {"a"}),
        ("https://example.org/groups", {"https://example.org/groups": ["a"]}, {"a"}),
        ("realm_access.roles", {"realm_access": "a"}, set()),
    ],
)
def test_groups_are_found_where_providers_put_them(claim, claims, groups):
    assert read_account({"sub": "id-7"} | claims, claim).groups == groups
