"""The crawl's part of `status`. It reads tallies and small indexes only."""

from typing import Any

from tagfield.db.crawl.estimates import Projection, Tallies, project
from tagfield.db.crawl.lists import count_stale, next_stage
from tagfield.db.crawl.searches import searches
from tagfield.db.crawl.state import crawl_state, is_running, seeds
from tagfield.db.database import Database

KINDS = ("contacts", "photos", "groups", "pool")
EXAMPLES = 20


def crawl_status(db: Database) -> dict[str, Any]:
    """`settings` is None, and the rest is empty, in a store that was never crawled."""
    with db.reading():
        state, tallies = crawl_state(db), Tallies(db)
        scope, refresh = state.get("scope"), state.get("refresh", {})
        seconds_a_call = 3600 / state.get("calls_per_hour", 3600)
        stale = max((count_stale(db, mode, began) for mode, began in refresh.items()), default=0)
        projection = project(tallies, scope) if scope else Projection(0, 0, False)
        kinds = dict.fromkeys([*KINDS, *(row.kind for row in tallies.rows)])

        def length(calls: int) -> dict[str, int]:
            return {"calls": calls, "seconds": round(calls * seconds_a_call)}

        def by_kind(*states: str, **fields: str) -> dict[str, int]:
            return {kind: tallies.count(*states, kind=kind, **fields) for kind in kinds}

        return {
            "running": is_running(db),
            "seeds": sorted(set(seeds(db).values())),
            "searches": searches(db),
            "stage": next_stage(db) or ("refresh" if stale else None),
            "settings": scope,
            "api_url": state.get("api_url"),
            "calls_per_hour": state.get("calls_per_hour"),
            "ledger": state.get("ledger"),
            "hops": _hops(db, tallies),
            "pending": tallies.count("pending"),
            "failed": tallies.count("failed"),
            "held": tallies.count("held"),
            "pending_by_kind": by_kind("pending"),
            "failed_lists": _troubled(db, "failed"),
            "held_lists": _troubled(db, "held"),
            "capped": by_kind(coverage="capped"),
            "cut_short": by_kind(coverage="cut short"),
            "has_outside_contacts": bool(db.value("SELECT 1 FROM outside_contacts LIMIT 1")),
            "projected_users": projection.users,
            "projection_is_partial": projection.is_partial,
            "awaiting_admission": bool(tallies.unfollowed),
            "awaiting_refresh": stale,
            "left": length(projection.calls + stale),
            "refresh_round": length(tallies.refresh_calls(full=False)),
            "full_refresh_round": length(tallies.refresh_calls(full=True)),
            "stalest": db.value(
                "SELECT CAST(min(listed) AS INTEGER) FROM crawl_lists"
                " WHERE state IN ('done', 'held')"
            ),
        }


def _hops(db: Database, tallies: Tallies) -> list[dict[str, int]]:
    return [
        {
            "hop": hop,
            "users": users,
            "gone": tallies.count("gone", kind="photos", hop=hop),
            "pending": sum(tallies.count("pending", kind=kind, hop=hop) for kind in KINDS[:3]),
        }
        for hop, users in db.execute(
            "SELECT hop, count(*) FROM users WHERE hop NOTNULL GROUP BY hop"
        )
    ]


def _troubled(db: Database, state: str) -> list[dict[str, Any]]:
    rows = db.execute(
        f"SELECT kind, owner, cause FROM crawl_lists WHERE state = '{state}' LIMIT {EXAMPLES}"
    )
    return [{"kind": kind, "owner": owner, "cause": cause} for kind, owner, cause in rows]
