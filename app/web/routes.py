"""The routes. /api is documented and kept stable; /page serves only the page."""

import asyncio
import base64
import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from markupsafe import Markup
from pydantic import Field
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tagfield.api.store import Store, plain_errors
from tagfield.config.methods import USUAL_METHODS
from tagfield.config.recommend import AnswerSettings, Query
from tagfield.config.serve import FIRST_METHODS
from tagfield.config.settings import Settings
from tagfield.core.errors import SettingsError, TagfieldError
from tagfield.pages import templates
from tagfield.web.batching import Batcher
from tagfield.web.guard import HEADERS, MAX_REQUEST_BYTES, json_reply, refusal
from tagfield.web.lookups import Lookups

FOLDER = Path(__file__).parent
SCRIPTS = ("widgets.js", "photo.js", "columns.js", "page.js")


class UserQuestion(Settings):
    """What the page asks about users. A limit on length also refuses text that is not Unicode."""

    user: str = Field("", max_length=1000)
    others: tuple[Annotated[str, Field(max_length=1000)], ...] = ()


class Routes:
    """Whatever reads the store runs in a thread, so that no request holds up the others."""

    def __init__(self, store: Store) -> None:
        self._store, self._batcher = store, Batcher(store.recommender)
        self._lookups = Lookups(store.db.path, store.recommender)
        page_routes = (self.suggestions, self.photo, self.users, self.state)
        self.application = Starlette(
            routes=[
                Route("/api/recommend", self.recommend, methods=["GET", "POST"]),
                Route("/", self.page),
                *(Route(f"/page/{one.__name__}", one, methods=["POST"]) for one in page_routes),
            ],
            exception_handlers=dict.fromkeys(
                (TagfieldError, HTTPException, ClientDisconnect), _explain_failure
            ),
        )

    async def recommend(self, request: Request) -> Response:
        fields = await _body(request) if request.method == "POST" else {}
        found = await self._batcher.answer(*_question(_parameters(request) | fields))
        return json_reply({"tags": [suggestion.as_json() for suggestion in found]})

    def page(self, request: Request) -> Response:
        setup = {"first_methods": FIRST_METHODS, "max_bytes": MAX_REQUEST_BYTES}
        sources = ((FOLDER / name).read_text(encoding="utf-8") for name in SCRIPTS)
        script = "\n".join([f"const SETUP = {json.dumps(setup)};", *sources])
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = (
            f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
            "img-src data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
        others = [name for name in self._store.methods if name not in USUAL_METHODS]
        html = (
            templates(FOLDER)
            .get_template("page.html")
            .render(
                name=self._store.db.path.name,
                simulated=self._lookups.is_simulated(),
                methods={"Main methods": sorted(USUAL_METHODS), "Others": sorted(others)},
                script=Markup(script),
            )
        )
        headers = HEADERS | {"Content-Security-Policy": policy}
        return HTMLResponse(html.encode(errors="replace"), headers=headers)

    async def suggestions(self, request: Request) -> Response:
        query, settings = _question(await _body(request))
        # A method may be fitted here, which must not take one of the few answering threads.
        fitted = plain_errors()(self._store.recommender.model)
        model = await asyncio.to_thread(fitted, settings.method)
        found = await self._batcher.answer(query, settings)
        described = await asyncio.to_thread(self._lookups.described, found)
        facts = {"caveats": model.lacks(), "probabilities": model.gives_probabilities}
        return json_reply({"found": described} | facts)

    async def photo(self, request: Request) -> Response:
        query, _ = _question(await _body(request))
        return json_reply(await asyncio.to_thread(self._lookups.photo, query))

    async def users(self, request: Request) -> Response:
        asked = UserQuestion.of(**await _body(request))
        return json_reply(await asyncio.to_thread(self._lookups.users, asked.user))

    async def state(self, request: Request) -> Response:
        asked = UserQuestion.of(**await _body(request))
        return json_reply(await asyncio.to_thread(self._lookups.state, asked.user, asked.others))


def _question(fields: dict[str, Any]) -> tuple[Query, AnswerSettings]:
    fields = {name: value for name, value in fields.items() if value is not None}
    known = [*Query.model_fields, *AnswerSettings.model_fields]
    if unknown := fields.keys() - known:
        raise SettingsError(f"{min(unknown)!r} is not a parameter; use {', '.join(known)}")
    query = Query.of(**{name: fields.pop(name) for name in Query.model_fields.keys() & fields})
    return query, AnswerSettings.of(**fields)


def _parameters(request: Request) -> dict[str, Any]:
    given = request.query_params
    if "tags" in given:
        raise SettingsError("in an address, give each tag on its own: tag=beach&tag=sunset")
    if "history" in given:
        raise SettingsError("history does not fit in an address; POST it in a JSON body")
    names = given.keys() - {"token", "tag"}
    if repeated := [name for name in sorted(names) if len(given.getlist(name)) > 1]:
        raise SettingsError(f"{repeated[0]!r} is given more than once; only tag may be repeated")
    return {name: given[name] or None for name in names} | {"tags": given.getlist("tag")}


async def _body(request: Request) -> dict[str, Any]:
    try:
        fields = json.loads(await request.body())
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise SettingsError('send a JSON object such as {"user": "ann", "tags": ["sea"]}')
    return fields


async def _explain_failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        reply = refusal(error.status_code, error.detail.lower())
        reply.headers.update(error.headers or {})
        return reply
    return refusal(400 if isinstance(error, SettingsError) else 503, str(error))
