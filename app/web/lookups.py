"""What the page shows beside the suggestions: completions, people and the crawl."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from tagfield.core.cleaning import clean_tag
from tagfield.core.wording import counted, duration
from tagfield.db.crawl.estimates import Tallies
from tagfield.db.crawl.status import crawl_status
from tagfield.db.database import Database
from tagfield.db.overview import display_names
from tagfield.db.stages import build_state
from tagfield.db.tallies import row_counts
from tagfield.recommender.contexts import community
from tagfield.recommender.reasons import Reason
from tagfield.recommender.training_data import TrainingData

Json = dict[str, Any]
CHOICES = 8


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().casefold()


class Directory:
    """One build's users and tags, as the page asks for them. Any thread may use it."""

    def __init__(self, model: TrainingData, store: Path) -> None:
        self._model, self._corpus = model, model.corpus
        self._photos = np.diff(model.corpus.user_photos)
        with Database(store) as db:
            self._user_names, self._group_names = display_names(db)

    def tags(self, typed: str) -> list[Json]:
        """The commonest tags that start so. Lower numbers are commoner."""
        tags, photos = self._corpus.tags, self._corpus.tag_photos
        found = tags.starting_with(clean_tag(typed))
        if len(found) > CHOICES:
            found = np.partition(found, CHOICES)[:CHOICES]
        return [{"tag": tags[tag], "photos": int(photos[tag])} for tag in sorted(found.tolist())]

    @cached_property
    def _searchable(self) -> list[tuple[int, str]]:
        order = np.argsort(-self._photos, kind="stable").tolist()
        return [
            (user, f"\n{_folded(user_id)}\n{_folded(self._user_names.get(user_id, ''))}\n")
            for user, user_id in zip(order, self._corpus.users.texts(order), strict=True)
        ]

    def users(self, typed: str) -> list[Json]:
        """Whole ids and names, then those that hold the text; users with more photos first."""
        text = _folded(typed)
        patterns = (f"\n{text}\n", text) if text else (text,)
        matches = (
            islice((user for user, known in self._searchable if pattern in known), CHOICES)
            for pattern in patterns
        )
        found = dict.fromkeys(chain.from_iterable(map(list, matches)))
        return [self._person(user) for user in islice(found, CHOICES)]

    def photo(self, user_id: str, typed_tags: Iterable[str]) -> Json:
        """The owner and their community, and what the build makes of each typed tag."""
        model, user = self._model, self._corpus.users.find(user_id)
        clean = map(clean_tag, typed_tags)
        return {
            "user": self._person(user) if user >= 0 else None,
            "community": [self._person(other) for other in community(model, user).tolist()],
            "lack": model.lack("community"),
            "tags": [{"tag": tag, "known": self._corpus.tags.find(tag) >= 0} for tag in clean],
        }

    def _person(self, user: int) -> Json:
        user_id, node, field = (
            self._corpus.users[user],
            self._model.nodes[user],
            self._model.potential,
        )
        return {
            "id": user_id,
            "name": self._user_names.get(user_id),
            "photos": int(self._photos[user]),
            "rank": int(field.rank[node]) + 1 if field and node >= 0 else None,
        }

    def named(self, reason: Reason) -> Json:
        """The reason, with the names of its users or groups in place of their ids."""
        names = self._group_names if reason.context == "groups" else self._user_names
        text = reason.text.removesuffix(f": {', '.join(reason.sources)}")
        sources = [names.get(source, source) for source in reason.sources if text != reason.text]
        return {"context": reason.context, "text": text, "sources": sources}


def progress(store: Path) -> Json:
    """The store's size, a mark that changes with each build, and the crawl if it is under way."""
    with Database(store) as db, db.reading():
        counts, status, tallies = row_counts(db), crawl_status(db), Tallies(db)
        build = build_state(db).folders
    size = f"{counted(counts['users'], 'user')}, {counted(counts['photos'], 'photo')}"
    if not (status["running"] or status["pending"]):
        return {"size": size, "build": build, "crawl": None}
    lists = tallies.count() - tallies.count("unwanted")
    done = max(0, lists - status["pending"] - status["awaiting_refresh"])
    facts = [f"hop {hop['hop']}" for hop in status["hops"] if hop["pending"]][:1]
    facts.append(f"{done:,} of {counted(lists, 'list')} found so far")
    if status["running"]:
        facts.append(f"about {duration(status['left']['seconds'])} left")
    crawl = {"running": status["running"], "share": done / max(lists, 1), "text": ", ".join(facts)}
    return {"size": size, "build": build, "crawl": crawl}
