"""A relay in front of a server that can lose answers, after the server has done the work."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Relay(ThreadingHTTPServer):
    """Each entry of `faults` spoils one answer: "drop" closes the connection, and a number is sent as the status."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.faults, self.paths = httpx.Client(base_url=target), [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.target.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        answer = self.server.target.post(self.path, content=body, headers=dict(self.headers))
        self.server.paths.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault != "drop":
            self.send_response(fault or answer.status_code)
            self.send_header("content-type", "text/html" if fault else answer.headers["content-type"])
            self.end_headers()
            self.wfile.write(b"" if fault else answer.content)

    def log_message(self, *_):
        pass
