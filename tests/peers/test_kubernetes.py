"""The manifests on a real API server with its controllers, on loopback. There is no node, so no pod starts."""

import json
import secrets
import shutil
import subprocess

import pytest
import trustme
import yaml

from tests.support.prometheus import DEPLOY
from tests.support.server import free_port, wait_until

CONTROLLERS = "deployment,replicaset,serviceaccount,horizontalpodautoscaling,disruption"
# Enforcing applies only to pods. The warning also covers a Deployment's template.
RESTRICTED = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
APPLY = ("apply", "--validate=strict", "--warnings-as-errors", "--kustomize")


@pytest.fixture(scope="module")
def kubectl(start, needed, tmp_path_factory):
    folder, token, authority = tmp_path_factory.mktemp("cluster"), secrets.token_hex(), trustme.CA()
    etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    server, certificate = f"https://127.0.0.1:{port}", authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(key := folder / "key.pem")
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    config = {
        "clusters": [{"name": "own", "cluster": {"server": server, "certificate-authority": "ca.pem"}}],
        "users": [{"name": "own", "user": {"token": token}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own", "namespace": "demur"}}],
        "current-context": "own",
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    kubeconfig = f"--kubeconfig={folder}/kubeconfig"

    start(
        "etcd",
        *(f"--{flag}={etcd}" for flag in ("listen-client-urls", "advertise-client-urls")),
        *(f"--{flag}={peer}" for flag in ("listen-peer-urls", "initial-advertise-peer-urls")),
        f"--initial-cluster=default={peer}",
        ready=f"{etcd}/health",
    )
    start(
        "kube-apiserver",
        f"--etcd-servers={etcd}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # It would refuse to advertise a loopback address.
        f"--secure-port={port}",
        f"--tls-cert-file={folder}/cert.pem",
        f"--tls-private-key-file={key}",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={server}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.96.0.0/24",
        ready=f"{server}/readyz",
    )
    start("kube-controller-manager", kubeconfig, f"--controllers={CONTROLLERS}", "--secure-port=0", "--leader-elect=0")

    def kubectl(*arguments, code=0):
        command = [needed("kubectl"), kubeconfig, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env={"HOME": str(folder)})
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    kubectl("create", "namespace", "demur")
    kubectl("label", "namespace", "demur", *RESTRICTED)
    return kubectl


def test_the_manifests_apply_and_their_pods_are_admitted_as_restricted(kubectl):
    def read(*what):
        return json.loads(kubectl("get", *what, "--output=json"))

    def pods(selector):
        labels = ",".join(f"{name}={value}" for name, value in selector.items())
        return [pod["spec"]["containers"][0]["name"] for pod in read("pods", f"--selector={labels}")["items"]]

    assert kubectl(*APPLY, DEPLOY / "kubernetes").count(" created\n") == 6
    # The second replica is the autoscaler's doing, so it has found its Deployment.
    wait_until(lambda: len(read("pods")["items"]) == 3, 90)
    assert pods(read("deployment/demur-learner")["spec"]["selector"]["matchLabels"]) == ["learner"]
    for service in ("service/demur", "service/demur-replicas"):
        assert pods(read(service)["spec"]["selector"]) == ["demur", "demur"]
    wait_until(lambda: read("poddisruptionbudget/demur")["status"]["expectedPods"] == 2)

    kubectl(*APPLY, DEPLOY / "kubernetes")  # An upgrade applies them again, which must not undo the scaling.
    assert [read(f"deployment/{name}")["spec"]["replicas"] for name in ("demur", "demur-learner")] == [2, 1]
    assert read("deployment/demur")["metadata"]["generation"] == 2


@pytest.mark.parametrize(
    ("right", "wrong", "refusal"),
    [
        ("enableServiceLinks", "enableServiceLink", 'unknown field "spec.template.spec.enableServiceLink"'),
        ("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", 'violate PodSecurity "restricted'),
    ],
)
def test_this_server_would_refuse_a_broken_manifest(kubectl, tmp_path, right, wrong, refusal):
    learner = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "broken") / "learner.yaml"
    learner.write_text(learner.read_text().replace(right, wrong))
    assert refusal in kubectl(*APPLY, learner.parent, "--dry-run=server", code=1)
