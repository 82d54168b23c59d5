"""A relay on loopback in front of the tests' object store, that mistreats writes as networks do."""

from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def deliver():
            with closing(HTTPConnection(self.server.behind)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                answer = connection.getresponse()
                return answer.status, answer.getheaders(), answer.read()

        is_write = self.command == "PUT"
        status, headers, answer = self.server.on_write(body, deliver) if is_write else deliver()
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_PUT = do_POST = do_DELETE = relay


@contextmanager
def relayed(uri, on_write):
    """Yield the URI by way of a relay. `on_write` gets a body and a function that delivers it,
    and returns the status, headers and body to answer with."""
    [behind] = parse_qs(urlsplit(uri).query)["endpoint_override"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.behind, server.on_write = behind, on_write
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield uri.replace(behind, f"127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
