"""What every request must pass before it is routed."""

import re
from dataclasses import dataclass
from secrets import compare_digest

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

MAX_REQUEST_BYTES = 64 * 1024  # for the address and headers, and again for the body
# Any port, so that an SSH tunnel works. A site that points its own name here does not.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def json_reply(content: object, status: int = 200) -> Response:
    return JSONResponse(content, status, HEADERS)


def refusal(status: int, message: str) -> Response:
    # A message may quote input that is not valid Unicode.
    return json_reply({"error": message.encode(errors="replace").decode()}, status)


@dataclass(frozen=True)
class Guard:
    application: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(Request(scope)) or self.application)(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        headers, scope = request.headers, request.scope
        if not LOOPBACK.fullmatch(headers.get("host", "")):
            return refusal(403, "this server answers only to 127.0.0.1 and localhost")
        head = len(scope["raw_path"]) + len(scope["query_string"])
        head += sum(len(name) + len(value) for name, value in headers.raw)
        if max(head, int(headers.get("content-length", 0))) > MAX_REQUEST_BYTES:
            return refusal(413, f"a request may hold {MAX_REQUEST_BYTES:,} bytes at most")
        if "transfer-encoding" in headers:
            return refusal(411, "send the body whole, with a Content-Length")
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        token = request.query_params.get("token", bearer)
        if not compare_digest(token.encode(), self.token.encode()):
            return refusal(403, "wrong or missing token; use the address that `serve` printed")
        return None
