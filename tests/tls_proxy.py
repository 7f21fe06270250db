"""A stand-in on loopback for a reverse proxy that ends TLS and serves the watch under a path prefix."""

import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

PREFIX = "/harbour"

_HOP_BY_HOP = {"connection", "transfer-encoding"}


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        """Like nginx by default, it does not pass on the browser's Host."""
        if not self.path.startswith(f"{PREFIX}/"):
            self.send_error(404)
            return
        headers = [pair for pair in self.headers.items() if pair[0].lower() not in {"host", *_HOP_BY_HOP}]
        request = httpx.Request(
            self.command,
            self.server.upstream + self.path.removeprefix(PREFIX),
            headers=[*headers, ("Host", "localhost"), ("X-Forwarded-Proto", "https")],
            content=self.rfile.read(int(self.headers.get("content-length", 0))),
        )
        try:
            answer = self.server.transport.handle_request(request)
        except httpx.TransportError:
            self.send_error(502)
            return
        # Either end may hang up on a stream.
        with suppress(OSError, httpx.TransportError):
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.multi_items():
                if name not in _HOP_BY_HOP:
                    self.send_header(name, value)
            self.end_headers()
            for piece in answer.iter_raw():
                self.wfile.write(piece)
        answer.close()

    do_GET = do_POST = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass


def _self_signed(folder):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl on the PATH")
    path = folder / "localhost.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    subprocess.run([*command.split(), "-keyout", path, "-out", path], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@contextmanager
def tls_proxy(folder):
    """Set its `upstream` to the watch's address, and open its `url`."""
    context = _self_signed(folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Forwarder) as proxy, httpx.HTTPTransport() as transport:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        proxy.transport = transport
        proxy.url = f"https://127.0.0.1:{proxy.server_port}{PREFIX}/"
        # A browser drops its first connections, since it does not know the certificate.
        proxy.handle_error = lambda *_: None
        threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
