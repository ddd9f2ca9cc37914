"""The editor's server. It listens on the loopback address, and obeys only a page that has its secret."""

import json
import secrets
import sys
import traceback
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ..errors import InputError
from ..storage.yaml_text import MAX_FILE_BYTES
from .workbench import Workbench

_REQUESTS = "check", "fits", "save", "train", "progress"
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'self'",
}


class Server(ThreadingHTTPServer):
    def __init__(self, workbench: Workbench, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"--port {port}: {error}") from None
        self.workbench, self.secret = workbench, secrets.token_urlsafe(24)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        workbench = self.server.workbench
        if (name := self._name()) in ("", "report"):
            self._answer(lambda: workbench.report if name else workbench.page(), "text/html")
        else:
            self.send_error(HTTPStatus.FORBIDDEN)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        # A form on another site cannot send JSON.
        if (name := self._name()) not in _REQUESTS or self.headers.get("Content-Type") != "application/json":
            self.send_error(HTTPStatus.FORBIDDEN)
        elif not length.isdecimal() or int(length) > MAX_FILE_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            ask = getattr(self.server.workbench, str(name))
            self._answer(lambda: json.dumps(ask(json.loads(self.rfile.read(int(length))))), "application/json")

    def _name(self) -> str | None:
        """What is asked for, or None unless it is the editor's own page that asks. A tunnel may change the port."""
        secret, _, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        host = self.headers.get("Host", "")
        local = host.rpartition(":")[0] in ("127.0.0.1", "localhost")
        own = self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        return name if local and own and secrets.compare_digest(secret.encode(), self.server.secret.encode()) else None

    def _answer(self, make: Callable[[], str], kind: str) -> None:
        try:
            text = make()
        except Exception as error:  # The page must say so, and the draft must outlive it.
            if not isinstance(error, InputError):
                traceback.print_exc()
            text, kind = json.dumps({"error": str(error) or repr(error)}), "application/json"
        self.send_response(HTTPStatus.OK)
        for name, value in {"Content-Type": f"{kind}; charset=utf-8", **_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(workbench: Workbench, port: int, opens_browser: bool) -> None:
    """Until Ctrl-C. Work that is not saved gets a warning at the first, and is printed at the second."""
    with Server(workbench, port) as server:
        print(f"Editing {workbench.document.path} at {server.url}\nCtrl-C ends the editor.", flush=True)
        if opens_browser:
            webbrowser.open(server.url)
        with suppress(KeyboardInterrupt):  # The second may come at any moment after the first.
            with suppress(KeyboardInterrupt):
                server.serve_forever()
            if workbench.unsaved:
                print("\nThere are unsaved changes. Save them in the browser, or press Ctrl-C again.", file=sys.stderr)
                server.serve_forever()
        if workbench.unsaved:
            print(f"\nThis was not saved:\n{workbench.document.text(workbench.draft).decode()}", file=sys.stderr)
