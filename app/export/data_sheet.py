"""The data sheet of an export: its files, sources, dates and caps."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.crawl import FLICKR_URL, CrawlSettings
from tagfield.core import VERSION
from tagfield.db.crawl.state import crawl_state, seeds
from tagfield.db.database import Database
from tagfield.db.provenance import crawl_span, list_states, past_imports
from tagfield.etl.files.fields import STATES
from tagfield.etl.files.rows import count
from tagfield.export.folder import PSEUDONYMOUS_HEADING, SHEET_TITLE, file_row

_ORIGINS = {"import": "imported", "crawl": "crawled", "pool": "met only in a group's pool"}
_ON_PSEUDONYMS = (
    "Ids are keyed hashes. Names, titles and raw tags are left out, and dates are cut to the day. "
    "This is not anonymity: tags, dates and contacts can still identify people."
)


class DataSheet:
    """It holds no clock time, so that two exports of the same data are the same."""

    def __init__(self, db: Database, *, pseudonymous: bool) -> None:
        self.db, self.pseudonymous = db, pseudonymous
        self.notes: list[str] = []
        self._photos: Counter[str] = Counter()
        self._dates: list[int] = []

    def observe(self, name: str, batch: pa.Table) -> None:
        """Figures come from the rows that are written, which may be a part of the store."""
        if name != "photos":
            return
        for source in batch["source"].value_counts().to_pylist():
            self._photos[_ORIGINS.get(source["values"], "other")] += source["counts"]
        self._photos["with tags"] += count(pc.not_equal(batch["tags"], ""))
        self._photos["without a date"] += batch["uploaded"].null_count
        extremes = pc.min_max(batch["uploaded"]).as_py().values()
        self._dates += [date for date in extremes if date is not None]

    def text(self, files: dict[str, int | None]) -> str:
        sections = {
            SHEET_TITLE: [f"Exported by tagfield {VERSION}. Dates in the files are Unix seconds."],
            "## Files": [
                "| File | Rows |",
                "|---|--:|",
                *map(file_row, files, files.values(), strict=False),
            ],
            "## Photos": self._photo_lines(),
            "## Sources": self._sources(),
            "## Caps and gaps": self._gaps(),
            "## Notes": [f"- {note}" for note in self.notes],
            PSEUDONYMOUS_HEADING: [_ON_PSEUDONYMS] if self.pseudonymous else [],
        }
        return "\n".join(
            "\n".join([heading, "", *lines, ""]) for heading, lines in sections.items() if lines
        )

    def _photo_lines(self) -> list[str]:
        lines = [f"- {photos:,} {what}" for what, photos in self._photos.items() if photos]
        if self._dates:
            lines.append(f"- uploaded from {_day(min(self._dates))} to {_day(max(self._dates))}")
        return lines

    def _sources(self) -> list[str]:
        lines = self._crawl()
        for past in past_imports(self.db):
            name = "" if self.pseudonymous else f" from {_as_code(past['file'])}"
            details = [f"{past['rows']:,} rows read", *_date_limits(past)]
            if past["sample"] < 1:
                details.append(
                    f"a sample of {past['sample']:g} of users, seed {past['random_seed']}"
                )
            lines.append(
                f"- Import of {past['format']}{name} on {_day(past['imported'])}: "
                f"{', '.join(details)}."
            )
        return lines

    def _crawl(self) -> list[str]:
        state = crawl_state(self.db)
        if not (scope := state.get("scope")):
            return []
        users = sorted(set(seeds(self.db).values()))
        named = f"{len(users)} seed(s)" if self.pseudonymous else ", ".join(map(_as_code, users))
        is_flickr = state.get("api_url", FLICKR_URL) == FLICKR_URL
        site = "Flickr" if is_flickr else "a server other than Flickr's own, such as the simulator,"
        first, last, unfinished = crawl_span(self.db)
        days = f", fetched from {_day(first)} to {_day(last)}" if first else ""
        caps = [
            f"{name.replace('_', '-')} {cap:,}"
            for name, cap in (
                scope | {"max_pool_photos": CrawlSettings.of(**scope).pool_cap}
            ).items()
            if name.startswith("max_") and cap and (scope["groups"] or "pool" not in name)
        ]
        limits = [*_date_limits(scope), *caps, *([] if scope["groups"] else ["no groups"])]
        return [
            f"- Crawl of {site} to {scope['hops']} hop(s) from {named}{days}. "
            f"Limits: {', '.join(limits) or 'none'}. Lists left unfinished: {unfinished:,}."
        ]

    def _gaps(self) -> list[str]:
        states = list_states(self.db)
        return [
            "An empty list that was not fetched says nothing about its user or group.",
            "",
            f"| Lists of | {' | '.join(STATES)} |",
            "|---|--:|--:|--:|",
            *(
                f"| {name} | {' | '.join(format(lists.get(state, 0), ',') for state in STATES)} |"
                for name, lists in states.items()
            ),
        ]


def _date_limits(settings: dict[str, Any]) -> list[str]:
    limits = ((name, settings.get(name)) for name in ("since", "until", "pools_since"))
    return [
        f"{name.replace('_', '-')} {_day(moment)}" for name, moment in limits if moment is not None
    ]


def _day(moment: int) -> str:
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=moment)).date().isoformat()


def _as_code(text: str) -> str:
    """Users' text, kept from acting as Markdown."""
    return "`" + re.sub(r"[`\x00-\x1f]", "?", text) + "`"
