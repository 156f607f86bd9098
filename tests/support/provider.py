"""An OpenID Connect provider, as a process on loopback: oidc-provider-mock, with PKCE checked and faults on request."""

import base64
import contextlib
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.support.server import Client, free_port, wait_until

CLIENT_ID, CLIENT_SECRET = "demur", "a secret/of+this:test"


class Provider:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._api = Client(self.url)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._api.close()

    def start(self):
        """It starts with no user and a new signing key."""
        command = [sys.executable, "-W", "ignore", "-m", __name__, str(self.port)]
        self._process = subprocess.Popen(command, env=os.environ | {"AUTHLIB_INSECURE_TRANSPORT": "1"})

        def answers():
            assert self._process.poll() is None
            with contextlib.suppress(httpx.TransportError):
                return self._api.get("/jwks").is_success

        wait_until(answers, 60)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def environment(self, groups, **more):
        """What `demur serve` needs to use this provider."""
        given = {"issuer": self.url, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET} | more
        return {f"DEMUR_OIDC_{name.upper()}": str(v) for name, v in (given | {"groups": json.dumps(groups)}).items()}

    def add_user(self, subject, *groups, **claims):
        """The claim `fault` names what is to be wrong with this user's ID tokens."""
        self._api.put(f"/users/{subject}", json={"groups": groups} | claims).raise_for_status()
        return subject

    def rotate_key(self):
        self._api.post("/rotate").raise_for_status()

    def authorize(self, url, subject):
        """Signs in at the provider's page. Returns the code and the state that it sends the browser back with."""
        return dict(parse_qsl(urlsplit(self._api.post(url, data={"sub": subject}).headers["location"]).query))

    def sign_in(self, browser, subject, status=200, console=None):
        """Makes the calls that the console makes. `browser` is a client, and keeps the cookies."""
        console = {"console": console or f"{browser.base_url}/review"}
        url = browser.call("POST", "/v1/sign-in", params=console)["url"]
        return browser.call("POST", "/v1/session", status=status, params=console | self.authorize(url, subject))


def _encoded(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=").decode()


def _with_fault(token, key):
    from joserfc import jwk, jwt

    claims = jwt.decode(token, key).claims
    fault, now = claims.get("fault"), int(time.time())
    header = {"alg": "RS256", "kid": key.thumbprint()}
    if fault is None:
        return token
    if fault == "unsigned":
        return ".".join(_encoded(json.dumps(part).encode()) for part in (header | {"alg": "none"}, claims)) + "."
    if fault == "signed with the client's secret":
        return jwt.encode(header | {"alg": "HS256"}, claims, jwk.OctKey.import_key(CLIENT_SECRET))
    if fault == "signed with another key":
        return jwt.encode(header, claims, jwk.RSAKey.generate_key())
    if fault == "no token at all":
        return "one.two"
    changes = {
        "expired": {"iat": now - 300, "exp": now - 5},
        "wrong audience": {"aud": "another-application", "azp": CLIENT_ID},
        "wrong issuer": {"iss": "https://other.example"},
        "wrong nonce": {"nonce": "of another sign-in"},
        "groups only in the user info": {"groups": None},
        "clock ahead": {"iat": now + 30, "nbf": now + 30},
    }[fault]
    return jwt.encode(header, {name: value for name, value in (claims | changes).items() if value}, key)


def _serve(port):
    import logging
    from urllib.parse import unquote

    import flask
    import oidc_provider_mock
    from joserfc import jwk
    from werkzeug.serving import make_server

    app, challenges = oidc_provider_mock.app(require_nonce=True), {}

    @app.post("/rotate")
    def rotate():
        storage = flask.g.oidc_provider_mock_storage
        storage.jwk = type(storage.jwk).generate_key(is_private=True)
        return ""

    @app.before_request
    def check_the_client():
        """The mock itself takes any secret, and ignores PKCE."""
        request = flask.request
        if request.path == "/oauth2/token":
            given = [unquote(request.authorization[part]) for part in ("username", "password")]
            if given != [CLIENT_ID, CLIENT_SECRET]:
                return {"error": "invalid_client"}, 401
            challenge = _encoded(hashlib.sha256(request.form["code_verifier"].encode()).digest())
            if challenges.get(request.form["code"]) != ("S256", challenge):
                return {"error": "invalid_grant"}, 400
        return None

    @app.after_request
    def change_the_answer(response):
        request = flask.request
        if code := dict(parse_qsl(urlsplit(response.location or "").query)).get("code"):
            challenges[code] = request.args["code_challenge_method"], request.args["code_challenge"]
        elif request.path == "/oauth2/token" and response.status_code == 200:
            key = jwk.RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))
            response.data = json.dumps(response.json | {"id_token": _with_fault(response.json["id_token"], key)})
        elif response.mimetype == "text/html":  # Its pages would fetch a style sheet from the internet.
            response.data = re.sub(r"<link[^>]*>", '<link rel="icon" href="data:,">', response.data.decode())
        return response

    logging.disable(logging.WARNING)
    make_server("127.0.0.1", port, app, threaded=True).serve_forever()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
