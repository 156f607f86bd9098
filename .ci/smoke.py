"""Uses each base dependency through a real service: python smoke.py MODEL_FOLDER, in an empty folder."""

import base64
import os
import shutil
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
from standardwebhooks import Webhook

from demur.client import Client

SECRET = "whsec_" + base64.b64encode(os.urandom(32)).decode()
DEMUR = [sys.executable, "-m", "demur"]
received = []


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        received.append(Webhook(SECRET).verify(body, dict(self.headers)))
        self.send_response_only(204)
        self.end_headers()


def use(url: str, receiver: HTTPServer) -> None:
    with Client(url, trust_env=False) as client:  # It retries until the service is up.
        example = client.model("m").example
        assert client.predict("m", [example], policy={"max_error_rate": 0.1, "guarantee": 0.9})[0].suggestion
        (rejected,) = client.predict("m", [example], policy={"cost": 0})
        for review in client.reviews("m", reviewer="ci", until_empty=True):
            client.resolve(review, review.classes[0])
        receiver.timeout = 30
        receiver.handle_request()
        assert [event["decision"] for event in received] == [rejected.id]
        assert client.quality("m")["decisions"] == 2
    for page in ("metrics", "openapi.json", "docs", "review", "v2/models/m"):
        httpx.get(f"{url}/{page}", trust_env=False, timeout=60).raise_for_status()


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        shutil.copytree(sys.argv[1], "models/m")
        hook = f'[[webhooks]]\nurl = "http://127.0.0.1:{receiver.server_port}/"\nsecret_env = "SECRET"\n'
        Path("models/m/serving.toml").write_text(f"audit_rate = 0\n{hook}")
        for arguments in (["--help"], ["promote", "models/m", "1"]):
            subprocess.run([*DEMUR, *arguments], check=True, stdout=subprocess.DEVNULL)
        serve = [*DEMUR, "serve", "models", "--port", str(port), "--database", "sqlite:///demur.db"]
        with subprocess.Popen(serve, env=os.environ | {"SECRET": SECRET}) as service:
            try:
                use(f"http://127.0.0.1:{port}", receiver)
            finally:
                service.terminate()


if __name__ == "__main__":
    main()
