"""A dashboard that says what a test wants, for faults that real Ray does not give on demand."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.answers import answer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        ray = self.server.ray
        if self.path.endswith("/api/ray/version"):
            return self.reply(200, json.dumps({"ray_version": ray.version}))
        if "/api/v0/" in self.path:
            ray.lookups.append((self.path, self.headers))
            with contextlib.suppress(OSError):
                ray.look_up(self)
            return None
        ray.requests.append((self.path, self.headers))
        if ray.token and f"Bearer {ray.token}" != self.headers["X-Ray-Authorization"]:
            return self.reply(403 if self.headers["X-Ray-Authorization"] else 401, "Unauthorized")
        said = ray.answer
        if callable(said):
            with contextlib.suppress(OSError):
                said(self)
            return None
        return self.reply(*said) if isinstance(said, tuple) else self.reply(200, said)

    def reply(self, status, body, headers=None):
        body = json.dumps(body) if isinstance(body, dict) else body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        pass


class FakeRay:
    """`answer` is a dict or text for a 200, a (status, body, headers) tuple, or a function of the handler."""

    def __init__(self, said=None, host="127.0.0.1", tls=None):
        self.answer = answer() if said is None else said
        self.token = None
        self.version = "2.61.0"
        self.requests, self.lookups = [], []
        self.look_up = lambda handler: handler.reply(404, "")  # for the actor, node and log endpoints
        self.closed = threading.Event()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._server = type("Server", (Server,), {"address_family": family, "ray": self})((host, 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.address = f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


def hang(handler):
    handler.server.ray.closed.wait()


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
    handler.close_connection = True
    handler.rfile.close()
    handler.connection.close()


def cut_body(handler):
    handler.reply(200, '{"controller_info": {', {"Content-Length": 1000})
    handler.close_connection = True


def drip(start):
    def dripping(handler):
        handler.wfile.write(start)
        while not handler.server.ray.closed.wait(0.01):
            handler.wfile.write(b" ")

    return dripping


drip_body = drip(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
drip_headers = drip(b"HTTP/1.1 200 OK\r\nX-Slow: ")
