"""From the service, through Prometheus with the shipped rules and Alertmanager with the example, to a receiver."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import yaml

from tests.support.prometheus import DEPLOY, Prometheus
from tests.support.server import Server, free_port, wait_until
from tests.support.world import draw, flipped, review_all, send, write_world

ADMIN, MONITOR = "an admin's key for this test", "a monitor's key for this test"


@pytest.fixture
def receiver():
    """Its `alerts` holds each alert that it was sent, with the path that it was sent to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            listener.alerts += [alert | {"path": self.path} for alert in body["alerts"]]
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.alerts = []
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener
        listener.shutdown()


@pytest.fixture
def alertmanager(start, receiver, tmp_path):
    """Its address. The example changes only in where it sends, and how long it waits."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "alertmanager.yml").read_text())
    config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
    for each in config["receivers"]:
        (webhook,) = each["webhook_configs"]
        webhook["url"] = f"http://127.0.0.1:{receiver.server_port}/{each['name']}"
    (tmp_path / "alertmanager.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    start(
        "prometheus-alertmanager",
        f"--config.file={tmp_path}/alertmanager.yml",
        f"--storage.path={tmp_path}/alertmanager",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
        ready=f"http://{address}/-/ready",
    )
    return address


def test_wrong_labels_reach_whoever_is_on_call_and_a_warning_reaches_the_team(needed, alertmanager, receiver, tmp_path):
    def arrival(name, status):
        def sent():
            return [each for each in receiver.alerts if (each["labels"]["alertname"], each["status"]) == (name, status)]

        return wait_until(sent, 60)[0]

    needed("prometheus")
    for name in ("healthy", "mistaken"):
        write_world(tmp_path / "models" / name, "audit_rate = 1")
    server = Server(tmp_path, env={"DEMUR_ADMIN_KEY": ADMIN, "DEMUR_MONITOR_KEY": MONITOR})
    with server, Prometheus(tmp_path, [server], MONITOR, alertmanager):
        api, rng = server.client(ADMIN), np.random.default_rng(4)
        for model, verdict in (("healthy", lambda truth: truth), ("mistaken", flipped)):
            send(api, model, *draw(rng, 25))
            review_all(api, model, verdict)
        alert = arrival("DemurErrorRateAboveTarget", "firing")
        least = api.read("/v1/models/mistaken/quality")["audited_error_rate"]["lower"]
        assert (alert["path"], alert["labels"]["model"]) == ("/on-call", "mistaken")
        assert alert["annotations"]["runbook"] == "docs/how-to/runbook.md#demurerrorrateabovetarget"

        settings = server.models / "mistaken" / "serving.toml"
        settings.write_text("audit_rate = 7")
        assert arrival("DemurReloadFailed", "firing")["path"] == "/team"
        settings.write_text("audit_rate = 1")
        assert arrival("DemurReloadFailed", "resolved")["labels"]["model"] == "mistaken"
    summary = f"Audits show that at least {100 * least:.4g}% of mistaken's accepted labels are wrong"
    assert summary in {each["annotations"]["summary"] for each in receiver.alerts}
    assert not [each for each in receiver.alerts if each["labels"].get("model") == "healthy"]
