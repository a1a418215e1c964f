"""An HTTP server on loopback that answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from screening.settings.pacs import PacsSettings
from tests.support.servers import HOST


class ScriptedWeb:
    """`script(request)` gives (status, headers, body): bytes, something for JSON, or an iterator of chunks."""

    def __init__(self, script, tls=None):
        self.requests = []
        self.finished = threading.Event()
        self._server = ThreadingHTTPServer((HOST, 0), _Handler)
        self._server.script, self._server.requests = script, self.requests
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self._server.server_port}/web"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.finished.set()
        self._server.shutdown()
        self._server.server_close()

    def settings(self, **changes):
        return PacsSettings(**{"protocol": "dicomweb", "url": self.url, **changes})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        status, headers, body = self.server.script(self)
        if isinstance(body, list | dict):
            body = json.dumps(body).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass
