"""The routes. /api is documented and kept stable; /page serves only the page."""

import asyncio
import base64
import hashlib
import json
from pathlib import Path
from typing import Any

from markupsafe import Markup
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tagfield.api.recommending import Suggestion
from tagfield.api.store import Store, plain_errors
from tagfield.config.evaluate import USUAL_METHODS
from tagfield.config.recommend import AnswerSettings, Query
from tagfield.core.errors import SettingsError, TagfieldError
from tagfield.pages import templates
from tagfield.recommender.batch import lacks
from tagfield.recommender.training_data import TrainingData
from tagfield.web.answering import Answerer
from tagfield.web.guard import HEADERS, json_reply, refusal
from tagfield.web.lookups import Directory, progress

FOLDER = Path(__file__).parent
SCRIPTS = ("widgets.js", "page.js")


class Routes:
    """Only the event loop's thread touches the store's connection."""

    def __init__(self, store: Store) -> None:
        self._store, self._recommender = store, store.recommender
        self._answerer = Answerer(store.methods)
        self.application = Starlette(
            routes=[
                Route("/api/recommend", self.recommend, methods=["GET", "POST"]),
                Route("/", self.page),
                Route("/page/suggestions", self.suggestions),
                Route("/page/photo", self.photo),
                Route("/page/tags", self.tags),
                Route("/page/users", self.users),
                Route("/page/progress", self.progress),
            ],
            exception_handlers=dict.fromkeys(
                (TagfieldError, HTTPException, ClientDisconnect), _explain_failure
            ),
        )

    async def recommend(self, request: Request) -> Response:
        fields = await _body(request) if request.method == "POST" else {}
        _, found = await self._answer(_parameters(request) | fields)
        return json_reply({"tags": [suggestion.as_json() for suggestion in found]})

    async def page(self, request: Request) -> Response:
        script = "\n".join((FOLDER / name).read_text(encoding="utf-8") for name in SCRIPTS)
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
                methods={"Main methods": sorted(USUAL_METHODS), "Others": sorted(others)},
                script=Markup(script),
            )
        )
        headers = HEADERS | {"Content-Security-Policy": policy}
        return HTMLResponse(html.encode(errors="replace"), headers=headers)

    async def suggestions(self, request: Request) -> Response:
        fields = _parameters(request)
        model, found = await self._answer(fields | {"explain": True})
        directory = await self._directory()
        method = fields.get("method", AnswerSettings().method)
        missing, _ = lacks(model, self._store.methods, method)
        notes = [f"This build has {' and '.join(missing)}."] if missing else []
        if self._store.methods.needs_ranker(method) and model.ranker is None:
            notes.append("No ranker is trained, so “learned” is a fixed mixture.")
        tags = [
            {"tag": tag, "score": score, "reasons": list(map(directory.named, reasons))}
            for tag, score, reasons in found
        ]
        return json_reply({"tags": tags, "note": " ".join(notes)})

    async def photo(self, request: Request) -> Response:
        given, directory = request.query_params, await self._directory()
        asked = given.get("user", ""), given.getlist("tag")
        return json_reply(await self._answerer.in_thread(directory.photo, *asked))

    async def tags(self, request: Request) -> Response:
        return json_reply((await self._directory()).tags(request.query_params.get("text", "")))

    async def users(self, request: Request) -> Response:
        directory, text = await self._directory(), request.query_params.get("text", "")
        return json_reply(await asyncio.to_thread(directory.users, text))

    def progress(self, request: Request) -> Response:
        """Not a coroutine, so Starlette runs it in a thread."""
        with plain_errors():
            return json_reply(progress(self._store.db.path))

    @plain_errors()
    def _model(self) -> TrainingData:
        return self._recommender.model()

    async def _directory(self) -> Directory:
        model, path = self._model(), self._store.db.path
        return await asyncio.to_thread(model.once, "directory", lambda: Directory(model, path))

    async def _answer(self, fields: dict[str, Any]) -> tuple[TrainingData, list[Suggestion]]:
        fields = {name: value for name, value in fields.items() if value is not None}
        known = [*Query.model_fields, *AnswerSettings.model_fields]
        if unknown := fields.keys() - known:
            raise SettingsError(f"{min(unknown)!r} is not a parameter; use {', '.join(known)}")
        query = Query.of(**{name: fields.pop(name) for name in Query.model_fields.keys() & fields})
        settings, model = AnswerSettings.of(**fields), self._model()
        return model, await self._answerer.answer(model, query, settings)


def _parameters(request: Request) -> dict[str, Any]:
    given = request.query_params
    single = {name: given[name] or None for name in given if name not in ("token", "tag", "tags")}
    if "tags" in given:
        raise SettingsError("in an address, give each tag on its own: tag=beach&tag=sunset")
    return single | {"tags": given.getlist("tag")}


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
