"""A proxy on loopback in front of the S3 server, which counts requests, delays them and fails them.

It passes the Host header on as it came, so that signatures hold.
"""

import http.client
import re
import socket
import struct
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit


class Request(NamedTuple):
    #: "GET", "HEAD", "LIST", or that of a write.
    verb: str
    #: With the bucket. For a listing, its prefix follows the "?".
    path: str
    #: The bytes that it asks for, from and up to; or None.
    range: tuple[int, int] | None

    @property
    def bytes(self):
        return self.range[1] - self.range[0] if self.range else 0


class Proxy(ThreadingHTTPServer):
    """``fault`` gets each request, and returns None or a fault.

    That is a status, the body of a refusal, "hang", "reset" or "short". Or it is a signed URL from
    which to serve the range, as a server would that ignores If-Match.
    """

    request_queue_size = 1024

    def __init__(self, endpoint, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.delay = urlsplit(endpoint).netloc, delay
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.fault = lambda request: None
        #: Ends the waits of the fault "hang".
        self.released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that cancels a request drops its connection."""

    def gets(self):
        return [request for request in self.requests if request.verb == "GET"]

    def fetched(self):
        return sum(request.bytes for request in self.gets())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    #: A small reply leaves in one piece: obstore retries no listing that times out within its body.
    wbufsize = 1 << 16

    def setup(self):
        super().setup()
        self.upstream = http.client.HTTPConnection(self.server.upstream)

    def finish(self):
        self.upstream.close()
        with suppress(OSError):
            super().finish()

    def log_message(self, *words):
        pass

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        verb = "LIST" if "list-type=" in self.path else self.command
        request = Request(verb, unquote(self.path), asked and (int(asked[1]), int(asked[2]) + 1))
        self.server.requests.append(request)
        fault = self.server.fault(request)
        time.sleep(self.server.delay)
        if fault == "hang":
            self.server.released.wait()
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return self.connection.close()
        elif isinstance(fault, int):
            return self.send_error(fault)
        elif isinstance(fault, bytes):
            self.send_response_only(400)
            self.send_header("Content-Length", str(len(fault)))
            self.end_headers()
            return self.wfile.write(b"" if verb == "HEAD" else fault)
        if isinstance(fault, SplitResult):
            only_range = {"Range": self.headers["Range"]}
            self.upstream.request("GET", f"{fault.path}?{fault.query}", headers=only_range)
        else:
            self.upstream.request(self.command, self.path, body, dict(self.headers))
        reply = self.upstream.getresponse()
        data = reply.read()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("transfer-encoding", "content-length"):
                self.send_header(name, value)
        self.send_header("Content-Length", reply.getheader("Content-Length", str(len(data))))
        self.end_headers()
        self.close_connection = fault == "short"
        return self.wfile.write(data[: len(data) // 2] if fault == "short" else data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
