"""Influence: the choice of σ, and the users with the highest potential."""

from tagfield.db.overview import InfluentialUser, contacts_among, influential_users
from tagfield.db.stages import StageRecord
from tagfield.etl.pseudonyms import Pseudonyms
from tagfield.evaluation.tables import Table
from tagfield.report import charts
from tagfield.report.blocks import HALF, Block, Chart, Gap, Row, Section
from tagfield.report.dataset import CONTACTS_REMEDY
from tagfield.report.network import network
from tagfield.report.source import Source

TOP_USERS, MAX_LINES = 20, 45
SIZE = HALF[0], 3.3
LEAD = (
    "Hu’s topological potential: each user spreads a field over the contact graph, σ sets how far "
    "it reaches, and a user’s influence is the sum of the fields that reach them."
)


def influence_section(source: Source) -> Section:
    record = source.stages.get("influence")
    if record is None:
        has_contacts = source.counts["contacts"]
        text = "Not worked out yet." if has_contacts else f"It needs contacts. {CONTACTS_REMEDY}"
        gap = Gap("", f"{text} `tagfield build` then fills this section.")
        return Section("influence", "Influence", LEAD, [Row([gap], 1)])

    users = influential_users(source.db, TOP_USERS)
    places = {user.user_id: place for place, user in enumerate(users)}
    edges = [(places[a], places[b]) for a, b in contacts_among(source.db, list(places))]
    if source.settings.pseudonymous:
        key = source.settings.pseudonym_key
        keyed = Pseudonyms(key.get_secret_value() if key else None)
        users = [user._replace(user_id=keyed(user.user_id), name=None) for user in users]
    return Section(
        "influence",
        "Influence",
        LEAD,
        [Row([_entropy(record), _network(users, edges)]), Row([_table(users)], 1)],
        source.warnings_about("influence", "the potentials"),
        {"Chosen σ": f"{record.summary['sigma']:.3g}"},
    )


def _entropy(record: StageRecord) -> Block:
    title, found = "Entropy against σ (Hu, Figure 2)", record.summary
    sigma, entropy = found["sigma"], found["entropy"]
    if not found["curve"]:
        text = f"σ was fixed at {sigma:.4g}. `tagfield build --sigma search` draws the curve."
        return Gap(title, text)
    caption = (
        f"Entropy is least, {entropy:.4f}, at σ = {sigma:.4g}, over {found['users']:,} users. "
    ) + (
        "That is an end of the range searched: the curve has no dip."
        if found["on_boundary"]
        else "There the potentials tell users apart best."
    )
    draw = charts.entropy_curve(found["curve"], sigma, entropy)
    return Chart("hu-figure-2", title, caption, draw, SIZE)


def _network(users: list[InfluentialUser], edges: list[tuple[int, int]]) -> Chart:
    # The top of a contact graph is dense: draw as many users as stay readable.
    lines = {frozenset(edge) for edge in edges}
    users = users[: sorted(map(max, lines))[MAX_LINES] if len(lines) > MAX_LINES else None]
    edges = [edge for edge in edges if max(edge) < len(users)]
    labels = [user.name or user.user_id for user in users]
    labels = [f"user {label}" if label.isdecimal() else label for label in labels]  # not a rank
    caption = (
        "Numbers are ranks, and a disc grows with potential. Blue lines are mutual contacts; a "
        "grey arrow runs from a follower to the followed."
        if edges
        else "Numbers are ranks. None of these users follows another directly."
    )
    draw = network(labels, [user.potential for user in users], edges)
    title = f"Contacts among the top {len(users)}"
    return Chart("influence-network", title, caption, draw, SIZE, texts=labels)


def _table(users: list[InfluentialUser]) -> Table:
    columns = {
        "Rank": [str(rank) for rank in range(1, len(users) + 1)],
        "Name": [user.name or "" for user in users],
        "User id": [user.user_id for user in users],
        "Potential": [f"{user.potential:#.4g}" for user in users],
        "Follows": [f"{user.follows:,}" for user in users],
        "Followers": [f"{user.followers:,}" for user in users],
        "Photos": [f"{user.photos:,}" for user in users],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    notes = ["Contacts and photos are those in this store."]
    return Table("The most influential users", list(columns), rows, notes)
