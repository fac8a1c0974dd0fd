"""The data sheet of an export: its files, sources, dates and caps."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.crawl import FLICKR_URL, CrawlSettings
from tagfield.core import VERSION
from tagfield.core.fields import license_name
from tagfield.core.outputs import PSEUDONYMOUS_HEADING, SHEET_TITLE
from tagfield.crawler.describe import as_flags, gap_text
from tagfield.db.crawl.searches import searches
from tagfield.db.crawl.state import crawl_state, seeds
from tagfield.db.database import Database
from tagfield.db.provenance import crawl_span, is_simulated, list_states, past_imports
from tagfield.etl.files.fields import STATES
from tagfield.etl.files.rows import count
from tagfield.etl.pseudonyms import PLACE_DECIMALS
from tagfield.export.folder import REMOVALS_LINE, file_row

SIMULATED_HEADING = "## Simulated data"
_ORIGINS = {
    "import": "imported",
    "crawl": "crawled",
    "search": "found only by a search",
    "pool": "met only in a group's pool",
}
_COUNTED_FIELDS = {"latitude": "a place", "taken": "a date taken", "item_id": "an item"}
_ON_SIMULATION = "Some or all of this data is made up. It says nothing about real people or photos."
_ON_SAFETY = (
    'A crawl never logs in, so Flickr shows it only public photos that are rated "safe". '
    "Photos rated moderate or restricted are absent, even from lists marked complete."
)
_ON_PSEUDONYMS = (
    "Ids are keyed hashes. Names, titles, descriptions, URLs, raw tags and counts of views are "
    f"left out. Dates are cut to the day, and places are rounded to {10**-PLACE_DECIMALS} degrees. "
    "This is not anonymity: tags, dates, places and contacts can still identify people."
)


class DataSheet:
    """It holds no clock time, so that two exports of the same data are the same."""

    def __init__(self, db: Database, *, pseudonymous: bool) -> None:
        self.db, self.pseudonymous = db, pseudonymous
        self.notes: list[str] = []
        self._photos: Counter[str] = Counter()
        self._licenses: Counter[int | None] = Counter()
        self._dates: dict[str, list[int]] = {"uploaded": [], "taken": []}

    def observe(self, name: str, batch: pa.Table) -> None:
        """Figures come from the rows that are written, which may be a part of the store."""
        if name != "photos":
            return
        for source, photos in _value_counts(batch["source"]).items():
            self._photos[_ORIGINS.get(source, "other")] += photos
        self._photos["with tags"] += count(pc.not_equal(batch["tags"], ""))
        for field, what in _COUNTED_FIELDS.items():
            self._photos[f"with {what}"] += len(batch) - batch[field].null_count
        self._photos["without a date"] += batch["uploaded"].null_count
        self._licenses.update(_value_counts(batch["license"]))
        for field, dates in self._dates.items():
            dates += [day for day in pc.min_max(batch[field]).as_py().values() if day is not None]

    def text(self, files: dict[str, int | None], removals: int) -> str:
        sections = {
            SHEET_TITLE: [
                f"Exported by tagfield {VERSION}. Dates in the files are Unix seconds.",
                *([REMOVALS_LINE.format(removals)] if removals else []),
            ],
            SIMULATED_HEADING: [_ON_SIMULATION] if is_simulated(self.db) else [],
            "## Files": [
                "| File | Rows |",
                "|---|--:|",
                *map(file_row, files, files.values(), strict=False),
            ],
            "## Photos": self._photo_lines(),
            "## Licences": self._license_lines(),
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
        for field, dates in self._dates.items():
            if dates:
                lines.append(f"- {field} from {iso_day(min(dates))} to {iso_day(max(dates))}")
        return lines

    def _license_lines(self) -> list[str]:
        """Nothing unless some photo's licence is known."""
        if self._licenses.keys() <= {None}:
            return []
        return [
            "| Licence | Number | Photos |",
            "|---|--:|--:|",
            *(
                f"| {license_name(number)} | {'' if number is None else number} | {photos:,} |"
                for number, photos in self._licenses.most_common()
            ),
        ]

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
                f"- Import of {past['format']}{name} on {iso_day(past['imported'])}: "
                f"{', '.join(details)}."
            )
        return lines

    def _crawl(self) -> list[str]:
        state = crawl_state(self.db)
        if not (scope := state.get("scope")):
            return []
        users = sorted(set(seeds(self.db).values()))
        named = f"{len(users)} seed(s)" if self.pseudonymous else ", ".join(map(_as_code, users))
        origins = [named] if users else []
        origins += ["the owners that its searches found"] if scope.get("owners_as_seeds") else []
        reach = f" to {scope['hops']} hop(s) from {' and '.join(origins)}" if origins else ""
        is_flickr = state.get("api_url", FLICKR_URL) == FLICKR_URL
        site = "Flickr" if is_flickr else "a server other than Flickr's own"
        first, last, unfinished = crawl_span(self.db)
        days = f", fetched from {iso_day(first)} to {iso_day(last)}" if first else ""
        limits = [*_date_limits(scope), *_caps(scope, follows_users=bool(origins))]
        return [
            f"- Crawl of {site}{reach}{days}. "
            f"Limits: {', '.join(limits) or 'none'}. Lists left unfinished: {unfinished:,}.",
            *(line for search in searches(self.db) for line in self._search(search)),
            f"- {_ON_SAFETY}",
        ]

    def _search(self, search: dict[str, Any]) -> list[str]:
        """A pseudonymous sheet gives no box, terms or seconds, which would undo its rounding."""
        terms = "" if self.pseudonymous else f" {_as_code(as_flags(search['query']))}"
        outcome = search["coverage"] if search["state"] == "done" else "unfinished"
        gaps = [gap["cause"] if self.pseudonymous else gap_text(gap) for gap in search["gaps"]]
        return [
            f"- Search{terms}: {search['results']:,} photos found, {outcome}.",
            *(f"  - Possibly missing: {gap}." for gap in gaps),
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


def _value_counts(column: pa.ChunkedArray) -> dict[Any, int]:
    return {pair["values"]: pair["counts"] for pair in column.value_counts().to_pylist()}


def _caps(scope: dict[str, Any], *, follows_users: bool) -> list[str]:
    """The limits of a crawl that applied to the lists that it fetched."""
    caps = scope | {"max_pool_photos": CrawlSettings.of(**scope).pool_cap if scope["groups"] else 0}
    limits = [
        f"{name.replace('_', '-')} {cap:,}"
        for name, cap in caps.items()
        if name.startswith("max_") and cap and (follows_users or name == "max_results")
    ]
    if scope.get("contacts_only"):
        return [*limits, "contacts only"]
    return [*limits, "no groups"] if follows_users and not scope["groups"] else limits


def _date_limits(settings: dict[str, Any]) -> list[str]:
    limits = ((name, settings.get(name)) for name in ("since", "until", "pools_since"))
    return [
        f"{name.replace('_', '-')} {iso_day(moment)}"
        for name, moment in limits
        if moment is not None
    ]


def iso_day(moment: int) -> str:
    return str(np.datetime64(moment // 86_400, "D"))


def _as_code(text: str) -> str:
    """Users' text, kept from acting as Markdown."""
    return "`" + re.sub(r"[`\x00-\x1f]", "?", text) + "`"
