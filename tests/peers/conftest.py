"""Demur beside programs that `make test` does not need. `make peers` runs this folder."""

import shutil
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.support.server import wait_until

SOURCES = {
    "prometheus": "Debian's prometheus",
    "prometheus-alertmanager": "Debian's prometheus-alertmanager",
    "firefox-esr": "Debian's firefox-esr",
    "geckodriver": "conda-forge's geckodriver",
    "etcd": "conda-forge's etcd",
    "kube-apiserver": "conda-forge's kubernetes-server",
    "kube-controller-manager": "conda-forge's kubernetes-server",
    "kubectl": "conda-forge's kubernetes-client",
}


@pytest.fixture(scope="session")
def needed():
    """Gives a program's path. Whoever runs these checks has asked for them, so a missing program is a failure."""

    def needed(name):
        if path := shutil.which(name):
            return path
        return pytest.fail(f"{name} is not on the PATH; {SOURCES[name]} has it", pytrace=False)

    return needed


@pytest.fixture(scope="module")
def start(needed, tmp_path_factory):
    """Starts a program, which runs until the module's tests end, and waits until its `ready` URL answers."""
    with ExitStack() as running:

        def start(name, *arguments, ready=None):
            log = (folder := tmp_path_factory.mktemp(name)) / "log"
            with log.open("w") as file:  # Without an environment, no proxy or kubeconfig of the user's applies.
                process = subprocess.Popen([needed(name), *arguments], stdout=file, stderr=file, cwd=folder, env={})
            running.enter_context(process)
            running.callback(process.kill)

            def answers():
                assert process.poll() is None, log.read_text()
                with suppress(httpx.TransportError):
                    return httpx.get(ready, verify=False, trust_env=False).is_success

            if ready:
                wait_until(answers, 120)

        yield start
