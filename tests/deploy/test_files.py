"""What can be checked of deploy/ without a Docker engine, a cluster or Grafana."""

import json
import math
import re
import shutil
import subprocess

import kubernetes_validate
import pytest
import yaml

from demur.auth.sign_on.config import VARIABLES
from demur.options import Options
from tests.support.bundles import write_claims
from tests.support.prometheus import DEPLOY, ROOT, program, rules_in
from tests.support.server import Server


def run(name, *arguments, **options):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_rule_passes_a_promtool_test_and_every_alert_has_a_runbook():
    tests = DEPLOY / "prometheus" / "rules.test.yml"
    run("promtool", "test", "rules", tests)
    cases = yaml.safe_load(tests.read_text())["tests"]
    fired = {test["alertname"] for case in cases for test in case.get("alert_rule_test", []) if test["exp_alerts"]}
    recorded = {test["expr"] for case in cases for test in case.get("promql_expr_test", [])}
    assert fired == {rule["alert"] for rule in rules_in("alerts.yml")}
    assert recorded == {rule["record"] for rule in rules_in("recording.yml")}
    assert fired == set(re.findall(r"^## (Demur\w+)$", (ROOT / "docs/how-to/runbook.md").read_text(), re.MULTILINE))


@pytest.mark.parametrize("name", ["prometheus.yml", "kubernetes.yml"])
def test_prometheus_takes_its_configuration(name):
    run("promtool", "check", "config", "--syntax-only", DEPLOY / "prometheus" / name)


@pytest.fixture(scope="module")
def manifests():
    documents = yaml.safe_load_all(run("kustomize", "build", DEPLOY / "kubernetes"))
    return {(document["kind"], document["metadata"]["name"]): document for document in documents}


def variables_of(deployment):
    (container,) = deployment["template"]["spec"]["containers"]
    return {variable["name"]: variable.get("value") for variable in container["env"]}


def test_the_manifests_fit_the_kubernetes_schemas_and_select_their_own_pods(manifests):
    assert {kind for kind, _ in manifests} == {
        "Deployment",
        "Service",
        "HorizontalPodAutoscaler",
        "PodDisruptionBudget",
    }
    for document in manifests.values():
        kubernetes_validate.validate(document, "1.33", strict=True)
    pods = {name: manifests["Deployment", name]["spec"]["template"] for name in ("demur", "demur-learner")}
    for (_, name), document in manifests.items():
        if selector := document["spec"].get("selector"):
            wanted = selector.get("matchLabels", selector).items()
            selected = [own for own, pod in pods.items() if wanted <= pod["metadata"]["labels"].items()]
            assert selected == [name if name in pods else "demur"]
    assert [pod["spec"]["enableServiceLinks"] for pod in pods.values()] == [False, False]


def test_a_rollout_at_full_size_leaves_postgresql_connections_for_a_backup(manifests):
    built = {kind: each["spec"] for (kind, name), each in manifests.items() if name == "demur"}
    learner = manifests["Deployment", "demur-learner"]["spec"]
    deployment, pod = built["Deployment"], built["Deployment"]["template"]["spec"]
    surge = deployment["strategy"]["rollingUpdate"]["maxSurge"]
    stopping = surge * math.ceil(pod["terminationGracePeriodSeconds"] / deployment["minReadySeconds"])
    pods = built["HorizontalPodAutoscaler"]["maxReplicas"] + surge + stopping
    (container,) = pod["containers"]
    variables = variables_of(deployment)
    learning = learner["replicas"] * int(variables_of(learner)["DEMUR_DATABASE_CONNECTIONS"])
    assert pods * int(variables["DEMUR_DATABASE_CONNECTIONS"]) + learning < 100 - 3
    assert "/data" in [mount["mountPath"] for mount in container["volumeMounts"]]
    trial_mib = Options.trial_memory + 4 * (bundle_mib := int(variables["DEMUR_MAX_BUNDLE_SIZE"]))
    assert trial_mib + 2 * bundle_mib + 256 < 1024 * int(container["resources"]["limits"]["memory"].removesuffix("Gi"))


@pytest.fixture(scope="module")
def compose():
    return json.loads(run("docker-compose", "config", "--format", "json", cwd=ROOT))


def test_compose_publishes_on_loopback_only_and_mounts_what_exists(compose):
    services = compose["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    mounts = [volume for service in services for volume in service["volumes"] if volume["type"] == "bind"]
    assert mounts
    assert "/data" in [volume["target"] for volume in compose["services"]["demur"]["volumes"]]
    assert all(mount["read_only"] and (ROOT / mount["source"]).exists() for mount in mounts)


def test_the_learner_has_the_services_database_and_models_and_alone_has_torch(compose, tmp_path):
    service, learner = compose["services"]["demur"], compose["services"]["learner"]
    assert learner["environment"]["DEMUR_DATABASE"] == service["environment"]["DEMUR_DATABASE"]
    assert learner["volumes"][0] == service["volumes"][0]
    stages = re.findall(r"(?ms)^FROM (\S+) AS (\S+)$(.*?)(?=^FROM|\Z)", (DEPLOY / "Dockerfile").read_text())
    steps = {}  # of each stage and of those that it builds on
    for base, name, own in stages:
        steps[name] = "".join(steps.get(each, "") for each in (base, *re.findall(r"--from=(\S+)", own))) + own
    built = (each["build"].get("target", stages[-1][1]) for each in (service, learner))
    assert ["train]" in steps[name] for name in built] == [False, True]

    (tmp_path / "postgres_password").write_text("secret")
    *shell, text = learner["command"]
    text = text.replace("$$", "$").replace("/run/secrets", str(tmp_path)).replace("exec demur", "echo")
    assert run(*shell, text, env={"PGPASSFILE": str(tmp_path / "pgpass"), "PATH": "/usr/bin:/bin"}) == "learn\n"
    assert (tmp_path / "pgpass").read_text() == "*:*:*:demur:secret\n"


def test_secrets_are_made_once_and_open_the_service_as_compose_starts_it(compose, tmp_path):
    script = shutil.copy(DEPLOY / "secrets.sh", tmp_path)
    run("git", "init", tmp_path)

    def make():
        subprocess.run([script], check=True)
        return {path.name: path.read_text() for path in (tmp_path / "secrets").glob("[a-z]*")}

    secrets = make()
    assert secrets.keys() == compose["secrets"].keys()
    assert len({secret for secret in secrets.values() if len(secret) == 64}) == len(secrets)
    assert make() == secrets
    assert run("git", "status", "--porcelain", cwd=tmp_path) == "?? secrets.sh\n"

    # The container's own script, up to where it would start the service.
    *shell, text = compose["services"]["demur"]["command"]
    text = text.replace("$$", "$").replace("/run/secrets", str(tmp_path / "secrets")).replace("demur serve", "env")
    printed = run(*shell, text, env={"PGPASSFILE": str(tmp_path / "pgpass"), "PATH": "/usr/bin:/bin"})
    assert (tmp_path / "pgpass").read_text() == f"*:*:*:demur:{secrets['postgres_password']}\n"
    with_provider = {"PGPASSFILE": str(tmp_path / "pgpass"), "PATH": "/usr/bin:/bin", "DEMUR_OIDC_ISSUER": "any"}
    assert f"DEMUR_OIDC_CLIENT_SECRET={secrets['oidc_client_secret']}" in run(*shell, text, env=with_provider)
    assert set(VARIABLES) - compose["services"]["demur"]["environment"].keys() == {"DEMUR_OIDC_CLIENT_SECRET"}
    write_claims(tmp_path / "models" / "claims")
    with Server(tmp_path, env=dict(re.findall(r"^(DEMUR_\w+)=(.*)$", printed, re.MULTILINE))) as server:
        monitor = server.client(secrets["monitor_key"])
        server.client(secrets["admin_key"]).predict("claims", [[9, "gold"]])
        monitor.predict("claims", [[9, "gold"]], status=403)
        assert monitor.metric("demur_window_decisions") == 1
        server.api.read("/v1/models/claims/quality", 401)
