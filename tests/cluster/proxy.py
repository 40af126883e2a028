"""A proxy in front of MinIO that spoils the requests that a test chooses."""

import contextlib
import socket
import struct
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hosts import BRIDGE_ADDRESS


@contextlib.contextmanager
def serving(handler, tls=None):
    """Gives the address of a server that lasts for the block."""
    with ThreadingHTTPServer((BRIDGE_ADDRESS, 0), handler, bind_and_activate=False) as server:
        server.request_queue_size = 128
        server.server_bind()
        server.server_activate()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if tls else 'http'}://{BRIDGE_ADDRESS}:{server.server_port}"
        finally:
            server.shutdown()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


def proxy(target, fault, tls=None):
    """`fault(request)` gives None, a status to answer with, or one of these:

    - "cut": the connection is reset in the middle of the reply
    - "lose": the request is carried out, and the connection reset before the reply
    - "silence": no reply ever comes
    - "stall": half of the reply comes, and then nothing
    """

    class Spoiler(Handler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            chosen = fault(self)
            if isinstance(chosen, int):
                # Amazon's errors repeat the request too.
                error = f"<Code>Spoiled</Code><Message>on purpose</Message><R>{self.headers}</R>"
                return self.reply(chosen, f"<Error>{error}</Error>".encode())
            if chosen != "silence":
                self.pass_on(body, chosen)
            if chosen in ("silence", "stall"):
                self.rfile.read()
            if chosen:
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
                self.connection.close()
                self.close_connection = True

        def pass_on(self, body, chosen):
            with contextlib.closing(HTTPConnection(*target)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                reply = server.getresponse()
                data = reply.read()
            headers = {"Content-Length": len(data), **dict(reply.getheaders())}
            headers.pop("Transfer-Encoding", None)
            lines = [f"HTTP/1.1 {reply.status} -", *(f"{k}: {v}" for k, v in headers.items())]
            whole = "\r\n".join([*lines, "", ""]).encode() + data
            sent = {None: len(whole), "lose": 0}.get(chosen, len(whole) - len(data) // 2 - 1)
            with contextlib.suppress(ConnectionError):
                self.wfile.write(whole[:sent])

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    return serving(Spoiler, tls)


_RESET = struct.pack("ii", 1, 0)
