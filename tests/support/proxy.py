"""A reverse proxy on loopback that serves another loopback server under a path prefix."""

import http.client
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """A browser that closes drops its connections."""


@contextmanager
def behind_prefix(port, prefix):
    """Gives the proxy's address with the prefix. While the server is away it answers 404, as some proxies do."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if not self.path.startswith(prefix + "/"):
                return self.send_error(404)
            try:
                with closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream:
                    upstream.request(self.command, self.path.removeprefix(prefix), body or None, dict(self.headers))
                    answer = upstream.getresponse()
                    content = answer.read()
            except (OSError, http.client.HTTPException):
                return self.send_error(404)
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(content)

        do_GET = do_POST = do_DELETE = forward

        def log_message(self, *_):
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()
