"""An HTTP file server on the loopback interface, with fault injection."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple


class RecordedRequest(NamedTuple):
    timestamp: float
    path: str
    range_start: int


class FaultInjectingHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.lstrip("/")
        is_listing = path.endswith("paths.gz")
        fault = server.faults.pop(0) if server.faults and not is_listing else None
        range_header = self.headers.get("Range", "bytes=0-")
        range_start = int(range_header.removeprefix("bytes=").removesuffix("-"))
        server.requests.append(RecordedRequest(time.monotonic(), path, range_start))
        if isinstance(fault, tuple):
            self.send_response(503)
            self.send_header(*fault)
            return self.end_headers()
        if isinstance(fault, int) or path not in server.files:
            return self.send_error(fault or 404)
        if fault == "no ranges":
            range_start = 0
        full_body = server.files[path][range_start:]
        body = full_body[: len(full_body) // 2] if fault in ("drop", "short") else full_body
        self.send_response(206 if range_start else 200)
        self.send_header("Content-Length", str(len(body if fault == "short" else full_body)))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_files(files):
    """Yield a server of `files` (bytes by path), with the attributes `url` and `requests`.

    Each request, except for a crawl's listing, consumes one item of the server's `faults`:

    - a status code: that error
    - a (name, value) pair: a 503 with that header
    - "drop": the connection closes after half of the body
    - "short": half of the body, with a matching Content-Length
    - "no ranges": the Range header is ignored
    """
    with HTTPServer(("127.0.0.1", 0), FaultInjectingHandler) as server:
        server.files, server.faults, server.requests = files, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
