"""A Prometheus of the tests' own, on loopback, with the configuration and rules in deploy/."""

import os
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.server import Client, free_port, wait_until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def rules_in(name):
    groups = yaml.safe_load((DEPLOY / "prometheus" / name).read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


class Prometheus:
    """It scrapes every two seconds, and alerts do not wait out their `for`: promtool tests that."""

    def __init__(self, folder, servers, key, alertmanager=None):
        config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "2s", "evaluation_interval": "1s"}
        if alertmanager:
            config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]}
        (job,) = config["scrape_configs"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{server.port}" for server in servers]}]
        job["authorization"]["credentials_file"] = str(folder / "key")
        (folder / "key").write_text(key)
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        for name in config["rule_files"]:
            rules = [{key: value for key, value in rule.items() if key != "for"} for rule in rules_in(name)]
            (folder / name).write_text(yaml.safe_dump({"groups": [{"name": name, "rules": rules}]}))
        self._folder, self._port = folder, free_port()

    def __enter__(self):
        command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with (self._folder / "prometheus.log").open("w") as log:
            self._process = subprocess.Popen(
                [*command, f"--web.listen-address=127.0.0.1:{self._port}"], cwd=self._folder, stderr=log
            )
        self._api = Client(f"http://127.0.0.1:{self._port}")
        return self

    def __exit__(self, *_):
        self._api.close()
        self._process.kill()
        self._process.wait()

    def wait_until_ready(self):
        def ready():
            assert self._process.poll() is None, (self._folder / "prometheus.log").read_text()
            try:
                return self._api.get("/-/ready").is_success
            except httpx.TransportError:
                return False

        wait_until(ready)

    def query(self, expression):
        """Each series' labels and value."""
        series = self._api.read("/api/v1/query", query=expression)["data"]["result"]
        return [(one["metric"], float(one["value"][1])) for one in series]

    def value(self, expression):
        found = self.query(expression)
        return found[0][1] if found else None

    def firing(self):
        """Each alert's name and model."""
        return {(labels["alertname"], labels.get("model")) for labels, _ in self.query('ALERTS{alertstate="firing"}')}

    def unhealthy_rules(self):
        groups = self._api.read("/api/v1/rules")["data"]["groups"]
        return [rule for group in groups for rule in group["rules"] if rule["health"] != "ok"]
