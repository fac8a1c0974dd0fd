"""A local Flickr: an HTTP server on loopback that serves a store, and fails on request."""

import os
import random
import re
import sys
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from math import inf
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from tagfield.config.crawl import SIMULATED_HEADER
from tagfield.core.errors import SettingsError, TagfieldError
from tagfield.db.database import Database
from tagfield.db.provenance import is_simulated
from tagfield.db.served import best_connected_user
from tagfield.simulator.faults import FAULTS, PASSING, PASSING_IN_PAGES, Call, Reply, as_json
from tagfield.simulator.ids import flickr_id
from tagfield.simulator.methods import answer
from tagfield.simulator.replies import Body, Failure

PATH = "/services/rest/"
CALLS_KEPT = 100_000


@dataclass
class Rule:
    """Gives a fault to the next `times` calls that match."""

    fault: str
    times: float
    match: dict[str, str]


class Simulator:
    """Serves the store at `url` inside a `with` block. Changes to the store show at once.

    `latency` delays each reply by that many seconds, and a `fault_rate` share of the calls meet a
    passing fault. Calls beyond `calls_per_hour` get HTTP 429.
    """

    def __init__(
        self,
        store_path: str | os.PathLike[str],
        *,
        port: int = 0,
        latency: float = 0,
        fault_rate: float = 0,
        calls_per_hour: int | None = None,
        random_seed: int = 0,
    ) -> None:
        self.latency = latency
        self.fault_rate = fault_rate
        self.calls: deque[Call] = deque(maxlen=CALLS_KEPT)
        self._quota: deque[float] = deque(maxlen=calls_per_hour or 0)
        self._rules: list[Rule] = []
        self._random = random.Random(random_seed)
        self._numbers = count(random_seed)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._db = Database(store_path)
        try:
            self._server = _Server(self, port)
        except OSError as error:
            self._db.close()
            raise TagfieldError(f"cannot serve on port {port}: {error}; choose another") from None
        self.url = f"http://127.0.0.1:{self._server.server_port}{PATH}"

    def inject(
        self,
        fault: str,
        times: float = inf,
        *,
        method: str | None = None,
        owner: str | None = None,
        page: int | None = None,
    ) -> Rule:
        """Give `fault` to calls, or only to those of one `method`, `owner` or `page`."""
        if fault not in FAULTS:
            raise SettingsError(f"unknown fault {fault!r}; the faults are {', '.join(FAULTS)}")
        given = {"method": method and method.removeprefix("flickr."), "owner": owner, "page": page}
        match = {name: str(value) for name, value in given.items() if value is not None}
        self._rules.append(Rule(fault, times, match))
        return self._rules[-1]

    def heal(self) -> None:
        self._rules = []

    def suggested_seed(self) -> str | None:
        with self._lock:
            user_id = best_connected_user(self._db)
        return user_id and flickr_id(user_id)

    def reply(self, call: Call) -> Reply:
        def ask(**changes: str) -> Body:
            return answer(self._db, call.arguments | {"call": str(next(self._numbers))} | changes)

        with self._lock:
            if self._stopping.is_set():
                return Reply(status=None)
            call.fault = self._fault(call)
            self.calls.append(call)
            reply = FAULTS[call.fault](call, ask) if call.fault else _formatted(call, ask())
            if is_simulated(self._db):
                reply.headers[SIMULATED_HEADER] = "1"
        self._stopping.wait(None if reply.stalls else call.time + self.latency - time.monotonic())
        return reply

    def _fault(self, call: Call) -> str | None:
        if not call.key:
            return "invalid-key"
        if len(self._quota) == self._quota.maxlen != 0 and call.time - self._quota[0] < 3600:
            return "throttled"
        self._quota.append(call.time)
        for rule in self._rules:
            matches = (getattr(call, name) == value for name, value in rule.match.items())
            if rule.times > 0 and all(matches):
                rule.times -= 1
                return rule.fault
        is_paged = "page" in call.arguments
        if self._random.random() < self.fault_rate:
            return self._random.choice([*PASSING, *(PASSING_IN_PAGES if is_paged else ())])
        return None

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
        with self._lock:
            self._db.close()


def _formatted(call: Call, body: Body) -> Reply:
    if call.arguments.get("format") != "json":
        return as_json(Failure(111, "Format not found; the simulator speaks JSON only").body)
    reply = as_json(body)
    if call.arguments.get("nojsoncallback") != "1":
        reply.content = b"jsonFlickrApi(%b)" % reply.content
    return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, simulator: Simulator, port: int) -> None:
        self.simulator = simulator
        super().__init__(("127.0.0.1", port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a client may leave at any time
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        arrived, url = time.monotonic(), urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        if url.path.rstrip("/") != PATH.rstrip("/"):
            self.send_error(404)
            return
        arguments = dict(parse_qsl(url.query) + parse_qsl(form))
        # flickrapi signs every call, and then the key is in this header alone.
        signed = re.search(r'oauth_consumer_key="([^"]*)"', self.headers.get("Authorization", ""))
        key = unquote(signed[1]) if signed else arguments.pop("api_key", "")
        self._send(self.server.simulator.reply(Call(arguments, key, arrived)))

    do_GET = do_POST

    def _send(self, reply: Reply) -> None:
        if reply.status is None or reply.breaks_off:
            self.close_connection = True
        if reply.status is None:
            return
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": str(len(reply.content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content[: len(reply.content) // 2 if reply.breaks_off else None])

    def log_message(self, format: str, *arguments: Any) -> None:
        """A request line can hold a key."""
