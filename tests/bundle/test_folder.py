import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

from demur.bundle.folder import open_model
from demur.bundle.settings import Settings, Targets, read_settings
from demur.errors import BundleError
from tests.support import bundles
from tests.support.bundles import number, write_bundle, write_claims

HOOK = '# hook {0}\n[[webhooks]]\nurl = "http://127.0.0.1/{0}"\nsecret_env = "S"\n'
HOOKS_APART = f"{HOOK.format(1)}[targets]\n{HOOK.format(2)}"


@pytest.fixture
def folder(tmp_path):
    write_claims(tmp_path / "claims")
    return tmp_path / "claims"


def test_retraining_does_not_go_live_until_it_is_promoted(folder, demur):
    assert write_claims(folder, slope=2) == 2
    assert (open_model(folder).version, open_model(folder / "2").version) == (1, 2)
    before = (folder / "serving.toml").read_text()
    demur("promote", folder, 2)
    assert open_model(folder).version == 2
    assert (folder / "serving.toml").read_text() == before.replace("version = 1", "version = 2")


def test_without_a_pin_the_highest_version_is_served_and_promote_adds_one(folder, demur):
    write_claims(folder, "audit_rate = 0.5\n")
    assert open_model(folder).version == 2
    demur("promote", folder, 1)
    assert read_settings(folder) == Settings(version=1, audit_rate=0.5)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeff# é\r\n'version'  =  1  # live\r\n", "\ufeff# é\r\n'version'  =  2  # live\r\n"),
        ("\ufeff[targets]\r\nmax_error_rate = 0.1", "\ufeffversion = 2\r\n[targets]\r\nmax_error_rate = 0.1"),
        (
            "[targets.max_class_error_rates]\nversion = 1\n",
            "version = 2\n[targets.max_class_error_rates]\nversion = 1\n",
        ),
        (f"version = 1\n{HOOKS_APART}", f"version = 2\n{HOOKS_APART}"),
        ("", "version = 2\n"),
    ],
)
def test_promote_changes_nothing_in_the_file_but_the_version(folder, demur, before, after):
    write_claims(folder, classes=("version", "other"))
    (folder / "serving.toml").write_bytes(before.encode())
    demur("promote", folder, 2)
    assert (folder / "serving.toml").read_bytes() == after.encode()


def test_promote_refuses_a_version_that_is_absent_damaged_or_unfit_for_the_policy(folder, demur):
    write_claims(folder, "version = 1\npolicy = { max_class_reject_rates = { bad = 0.1, good = 0.1 } }")
    (folder / "2" / "model.onnx").write_bytes(b"")
    write_claims(folder, classes=("no", "yes"))
    assert "damaged" in demur("promote", folder, 2, code=2).err
    assert "unknown class" in demur("promote", folder, 3, code=2).err
    assert "does not exist" in demur("promote", folder, 4, code=2).err
    assert open_model(folder).version == 1


def test_writers_that_race_each_get_a_version_of_their_own(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        versions = list(pool.map(lambda slope: write_claims(tmp_path / "m", slope=slope), range(6)))
    assert sorted(versions) == [1, 2, 3, 4, 5, 6]
    assert sorted(path.name for path in (tmp_path / "m").iterdir()) == [*"123456", "serving.toml"]


def test_the_first_serving_toml_shows_the_true_defaults(folder):
    text = (folder / "serving.toml").read_text()
    shown = tomllib.loads(re.sub(r"^# (?=\w+ = |\[)", "", text, flags=re.MULTILINE))
    assert shown.keys() == Settings.model_fields.keys()
    assert shown["targets"].keys() == Targets.model_fields.keys()
    shown["targets"] = {key: value for key, value in shown["targets"].items() if key.endswith("_seconds")}
    examples = {"version", "shadow", "policy", "review_ttl_seconds", "retain_days", "webhooks"}
    examples |= {"due_seconds", "max_priority", "machine_audit_rate", "guidelines", "class_notes", "learning"}
    assert Settings.model_validate({key: shown[key] for key in shown.keys() - examples}) == Settings()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("1/model.onnx", b"junk", "model.onnx is damaged"),
        ("1/calibration.npz", b"", "calibration.npz is damaged"),
        ("1/model.onnx", None, "cannot read model.onnx"),
        ("1/manifest.json", b"{", "manifest.json is not JSON"),
        ("1/manifest.json", b'{"format": 99}', "has format 99"),
        ("1/manifest.json", b'{"format": 1}', "classes: is required"),
        ("serving.toml", b"audit_rat = 0.1", "audit_rat: is not a known key"),
        ("serving.toml", b"policy = { cost = 2 }", "policy.cost"),
        ("serving.toml", b'policy = {"cost": 0.1}', "a policy is written as policy = { cost"),
        ("serving.toml", b"version = ", "serving.toml"),
        ("serving.toml", b"version = 7", "version 7 does not exist"),
    ],
)
def test_damage_is_reported_with_the_models_name_and_the_cause(folder, name, content, message):
    (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    with pytest.raises(BundleError, match=f"claims.*{message}"):
        open_model(folder)


def test_a_graph_that_reads_other_files_is_never_served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(bundles.linear([[1, 0]]), "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    with pytest.raises(BundleError, match="cannot load the graph"):
        write_bundle(tmp_path / "m", ("a", "b"), [number("p")], onnx.load("m.onnx", load_external_data=False))
    assert list((tmp_path / "m").iterdir()) == []


@pytest.mark.parametrize(("before", "after"), [("os.environ.pop(name, None)", "1"), ("os.environ[name] = '0'", "0")])
def test_onnxruntimes_telemetry_is_off_at_its_import_unless_the_user_chose(before, after):
    program = f"""
import os, sys
name = "ORT_DISABLE_TELEMETRY"
{before}
class Spy:
    def find_spec(self, module, *_):
        if module == "onnxruntime":
            print(os.environ.get(name), end="", flush=True)
            os._exit(0)
sys.meta_path.insert(0, Spy())
import demur.bundle.folder
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == after


def test_the_folder_of_all_models_is_not_taken_for_one(folder):
    with pytest.raises(BundleError, match=f"name one, such as {folder}"):
        open_model(folder.parent)
