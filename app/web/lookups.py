"""What the page shows beside the suggestions: people, the crawl and the build.

Names are read from the store for each request and never kept, so a forgotten user's go at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from tagfield.api.recommending import RecommendService, Suggestion
from tagfield.api.status import status
from tagfield.api.store import plain_errors
from tagfield.config.recommend import Query
from tagfield.core.cleaning import clean_tag
from tagfield.core.errors import DataError
from tagfield.core.wording import counted, duration
from tagfield.crawler.describe import crawl_condition
from tagfield.db.crawl.estimates import Tallies
from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among
from tagfield.db.people import Person, names_of, people, users_matching
from tagfield.db.provenance import is_simulated
from tagfield.db.stages import build_state
from tagfield.recommender.contexts import community
from tagfield.recommender.interface import Reason
from tagfield.recommender.training_data import TrainingData

type Json = dict[str, Any]
CHOICES = 8


class Lookups:
    """Any thread may use it. Only suggestions and communities need a build."""

    def __init__(self, store: Path, service: RecommendService) -> None:
        self._store, self._service = store, service

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        with plain_errors(), Database(self._store) as db, db.reading():
            yield db

    @plain_errors()
    def _build(self) -> TrainingData | None:
        with suppress(DataError):
            return self._service.data()
        return None

    def is_simulated(self) -> bool:
        with self._reading() as db:
            return is_simulated(db)

    def users(self, text: str) -> Json:
        """Whole ids and names, then those that hold the text; users with more photos first."""
        data = self._build()
        with self._reading() as db:
            whole, partial = users_matching(db, text)
            keys = np.array(partial, np.int64)
            if data and len(keys):
                corpus = data.corpus
                photos = np.bincount(corpus.user_keys, np.diff(corpus.user_photos), keys.max() + 1)
                keys = keys[np.argsort(-photos[keys], kind="stable")]
            best = dict.fromkeys([*whole, *keys[:CHOICES].tolist()])
            return {"found": [user._asdict() for user in people(db, "id", [*best][:CHOICES])]}

    def photo(self, query: Query) -> Json:
        """The owner and their community, and what the build makes of each typed tag."""
        data = self._build()
        with self._reading() as db:
            owner = _identified(db, query.user or "")
            members = _community(db, data, owner.id) if data and owner else []
        tags = [
            {"typed": typed, "clean": tag, "is_new": data and data.corpus.tags.find(tag) < 0}
            for typed, tag in zip(query.tags, map(clean_tag, query.tags), strict=True)
        ]
        lack = data.lack("community") if data else "no build"
        return {"user": owner and owner._asdict(), "community": members, "lack": lack, "tags": tags}

    def described(self, found: list[Suggestion]) -> list[Json]:
        """With the names of users and groups in place of the ids in their reasons."""
        ids = [source for one in found for reason in one.reasons for source in reason.sources]
        names: dict[str, dict[str, str]] = {}
        if ids:
            with self._reading() as db:
                names = names_of(db, ids)

        def named(reason: Reason) -> Json:
            known = names.get("groups" if reason.context == "groups" else "users", {})
            text = reason.text.removesuffix(f": {', '.join(reason.sources)}")
            sources = [known[id_] for id_ in reason.sources if id_ in known and text != reason.text]
            return {"context": reason.context, "text": text, "sources": sources}

        return [one.as_json() | {"reasons": [*map(named, one.reasons)]} for one in found]

    def state(self, user: str, others: tuple[str, ...]) -> Json:
        """The store as it stands. "version" changes with each build and each forgotten user."""
        with self._reading() as db:
            now = status(db)
            return {
                "size": f"{counted(now['users'], 'user')}, {counted(now['photos'], 'photo')}",
                "simulated": is_simulated(db),
                "crawl": _crawl(now["crawl"], Tallies(db)),
                "build": _build_warning(now["build"]),
                "forgotten": sorted(forgotten_among(db, [user, *others])),
                "version": f"{build_state(db).folders} {now['forgotten']}",
                "own_photos": sum(one.photos for one in people(db, "user_id", [user])),
            }


def _identified(db: Database, typed: str) -> Person | None:
    """The user with this id, or else the only one with this name."""
    if not typed:
        return None
    found = people(db, "user_id", [typed]) or people(db, "id", users_matching(db, typed).whole)
    return found[0] if len(found) == 1 else None


def _community(db: Database, data: TrainingData, user_id: str) -> list[Json]:
    users, field = data.corpus.users, data.potential
    members = community(data, users.find(user_id))
    if not (field and len(members)):
        return []
    ranks = dict(zip(users.texts(members.tolist()), field.rank[data.nodes[members]], strict=True))
    return [
        one._asdict() | {"rank": int(ranks[one.id]) + 1} for one in people(db, "user_id", [*ranks])
    ]


def _crawl(crawl: Json, tallies: Tallies) -> Json | None:
    if not crawl["settings"]:
        return None
    condition = crawl_condition(crawl)
    lists = tallies.count() - tallies.count("unwanted")
    done = max(0, lists - crawl["pending"] - crawl["failed"] - crawl["awaiting_refresh"])
    text = f"{done:,} of the {counted(lists, 'list')} found so far"
    if crawl["running"]:
        stage = "seeds" if crawl["stage"] == "hop 0" else crawl["stage"]
        state = f"Crawling: {stage}" if stage else "Crawling"
        text = f"{text}, about {duration(crawl['left']['seconds'])} left"
    elif condition == "finished":
        state, text = "Crawl finished", ""
    else:
        state, text = f"Crawl {condition}", f"{text}; tagfield crawl goes on with it"
    is_stopped = bool(text) and not crawl["running"]
    return {"state": state, "text": text, "share": done / max(lists, 1), "is_stopped": is_stopped}


def _build_warning(build: Json) -> str:
    states = {stage["state"] for stage in build["stages"].values()}
    if "cooccurrence" not in build["stages"] or "no index" in states:
        return "This store has no usable build. Run tagfield build, and suggestions appear here."
    if "stale" in states:
        return (
            "The store has changed since the last build. A user’s own new photos count already; "
            "tagfield build takes in the rest."
        )
    return ""
