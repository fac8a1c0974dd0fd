import re
from collections import Counter, defaultdict

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tagfield.core.cleaning import clean_tags
from tagfield.core.errors import SettingsError, StoreError
from tagfield.db.database import Database
from tagfield.db.tallies import row_counts
from tagfield.simulator.world import FIRST_USER, WorldSettings, contact_edges, write_world
from tagfield.simulator.world_people import make_groups, make_people

SMALL = WorldSettings.of(users=3_000, listed_users=80, contacts=12_000, photos=60_000, groups=100)
BUCKETS = [1, 3, 11, 51, 251]


def tagged_photos(db):
    query = "SELECT * FROM photos WHERE tags != '' ORDER BY user_id, uploaded"
    photos = pd.read_sql(query, db.connection)
    sets = {raw: frozenset(clean_tags(raw.split("\t"))) for raw in set(photos.tags)}
    photos["set"] = [sets[raw] for raw in photos.tags]
    return photos.assign(count=photos.set.map(len), repeat=photos.duplicated(["user_id", "set"]))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with Database(tmp_path_factory.mktemp("world") / "world.db", create=True) as db:
        write_world(db, SMALL)
        yield db


@pytest.fixture(scope="module")
def photos(world):
    return tagged_photos(world)


def test_the_seed_decides_the_world(tmp_path):
    def dump(name, seed):
        with Database(tmp_path / name, create=True) as db:
            write_world(db, WorldSettings.of(users=50, photos=500, random_seed=seed))
            tables = ("users", "contacts", "photos", "memberships", "pools")
            return [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]

    assert dump("a", 1) == dump("b", 1) != dump("c", 2)


@pytest.mark.parametrize(
    "sizes",
    [
        {"users": 2, "photos": 1, "groups": 0, "contacts": 0},
        {"users": 3, "photos": 900, "groups": 1, "max_photos": 10, "heavy_taggers": 3},
        {"users": 40, "listed_users": 1, "photos": 7, "groups": 3, "max_contacts": 1},
    ],
)
def test_tiny_worlds_have_the_size_asked_for(db, sizes):
    write_world(db, WorldSettings.of(**sizes))
    counts = row_counts(db)
    assert (counts["users"], counts["photos"]) == (sizes["users"], sizes["photos"])
    assert db.value("SELECT max(hop) <= 3 AND min(hop) = 0 FROM users")


def test_a_used_store_and_impossible_sizes_are_refused(world):
    with pytest.raises(StoreError, match="already holds data"):
        write_world(world, SMALL)
    with pytest.raises(SettingsError, match="listed_users"):
        WorldSettings.of(users=5, listed_users=6)


def test_bulk_uploads_repeat_tag_sets_mostly_in_a_row(photos):
    in_a_row = photos.set == photos.set.shift()
    assert 0.47 < photos.repeat.mean() < 0.60
    assert 0.75 < in_a_row[photos.repeat].mean() < 0.97


def test_some_new_sets_are_near_copies(photos):
    sets = photos.set[~photos.repeat & (photos["count"] >= 4)].tolist()
    near = [
        any(len(new & old) >= 0.8 * len(new | old) for old in sets[max(0, place - 5) : place])
        for place, new in enumerate(sets)
    ]
    assert 0.04 < np.mean(near) < 0.26


def test_tags_are_long_tailed_and_untidy(photos):
    assert 0.6 < len(photos) / SMALL.photos < 0.9
    assert 7 < photos["count"].mean() < 9 and photos["count"].max() > 40
    tags, counts = zip(*Counter(t for tags in photos.set for t in tags).most_common(), strict=True)
    assert 0.6 < np.log10(counts[29] / counts[2_999]) / 2 < 1.2
    assert {"sunset", "beach", "blackandwhite"} <= set(tags[:50])
    assert "東京" in tags and 0 < photos.tags.str.contains(":event=").mean() < 0.05
    titled = [
        tags & set(clean_tags(title.split())) for tags, title in photos[["set", "title"]].values
    ]
    assert 0.1 < np.mean([bool(words) for words in titled]) < 0.4


def test_tags_follow_owners_contacts_and_time(world, photos):
    uses = photos[~photos.repeat].explode("set").value_counts(["user_id", "set"]).reset_index()
    words = uses.groupby("user_id").head(20).groupby("user_id").set.agg(frozenset)
    rng = np.random.default_rng(0)

    def likeness(first, second):
        return np.mean([len(a & b) / len(a | b or {0}) for a, b in zip(first, second, strict=True)])

    edges = pd.read_sql("SELECT * FROM contacts", world.connection)
    edges = edges[edges.user_id.isin(words.index) & edges.contact_id.isin(words.index)]
    mine, theirs = words[edges.user_id].values, words[edges.contact_id].values
    assert likeness(mine, theirs) > 1.3 * likeness(mine, rng.permutation(theirs))

    sessions = photos.assign(day=photos.uploaded // 86_400).drop_duplicates(["user_id", "day"])
    sessions = sessions[~sessions.repeat]
    by_owner, by_time = sessions.set.values, sessions.sort_values("uploaded").set.values
    chance = likeness(by_owner, rng.permutation(by_owner))
    assert likeness(by_owner[1:], by_owner[:-1]) > 4 * chance
    assert likeness(by_time[1:], by_time[:-1]) > 1.1 * chance


def test_places_sessions_and_seasons_resemble_those_of_real_parks(photos):
    assert photos.latitude.notna().mean() == pytest.approx(SMALL.located, abs=0.05)
    assert not (photos.taken > photos.uploaded).any()
    placed = photos.dropna(subset="latitude")
    in_session = placed.uploaded.diff().between(0, 3600) & placed.user_id.duplicated()
    assert 0.75 < in_session.mean() < 0.9
    assert 0.55 < (placed.latitude.diff()[in_session] == 0).mean() < 0.7
    says_acadia, in_maine = placed.tags.str.contains("Acadia"), placed.longitude > -69
    assert says_acadia[in_maine].mean() > 5 * says_acadia[~in_maine].mean()
    months = pd.to_datetime(photos.uploaded, unit="s").dt.month.value_counts()
    assert months[[7, 8]].sum() > 1.4 * months[[1, 2]].sum()


def test_ids_look_like_flickrs_and_do_not_give_the_order(world, photos):
    ids = world.execute("SELECT user_id FROM users UNION ALL SELECT group_id FROM groups")
    assert all(re.fullmatch(r"\d+@N0\d", id_) for (id_,) in ids)
    assert abs(np.corrcoef(photos.photo_id.astype(int), photos.uploaded)[0, 1]) < 0.05
    assert world.value("SELECT count(DISTINCT lower(name)) FROM users") == SMALL.users


def test_deleted_users_are_followed_but_own_nothing(world):
    def rows(table, column):
        return world.value(
            f"SELECT count(*) FROM {table} WHERE {column} IN (SELECT user_id FROM users WHERE gone)"
        )

    assert rows("contacts", "contact_id") > 0
    assert [rows(table, "user_id") for table in ("photos", "contacts", "memberships")] == [0, 0, 0]


def test_pools_hold_members_photos_on_the_groups_topic(world):
    entries = pd.read_sql(
        "SELECT group_id, name, added, uploaded, tags FROM pools JOIN photos USING (photo_id)"
        " JOIN memberships USING (group_id, user_id) JOIN groups USING (group_id)",
        world.connection,
    )
    assert len(entries) == row_counts(world)["pools"]
    assert entries.groupby("group_id").size().max() == 500
    assert (entries.added >= entries.uploaded).all()
    sunset = entries.tags.str.contains("sunset")
    assert sunset[entries.name.str.startswith("Sunset")].mean() > 3 * sunset.mean()


def test_the_edges_alone_are_those_of_the_store(world):
    ids = np.array([id_ for (id_,) in world.execute("SELECT user_id FROM users ORDER BY id")])
    followers, followed = contact_edges(SMALL)
    stored = set(world.execute("SELECT user_id, contact_id FROM contacts"))
    assert set(zip(ids[followers], ids[followed], strict=True)) == stored
    hops = nx.single_source_shortest_path_length(nx.DiGraph(list(stored)), FIRST_USER, 3)
    assert hops == dict(world.execute("SELECT user_id, hop FROM users"))


@pytest.mark.large
def test_paper_scale_is_a_snowball_with_the_hard_cases():
    settings = WorldSettings.paper_scale()
    people = make_people(settings)
    followers, followed = people.graph.followers, people.graph.followed
    assert len(followers) == pytest.approx(1_170_408, rel=0.001)
    assert 0.06 < np.isin(followers << 32 | followed, followed << 32 | followers).mean() < 0.08
    assert followers.max() < 4_000 and np.bincount(followers).max() == 16_000
    assert (people.photos.sum(), people.photos.max()) == (23_715_143, 100_000)
    neighbours = defaultdict(set)
    for follower, user in zip(followers.tolist(), followed.tolist(), strict=True):
        neighbours[user].add(follower)
    assert len(set(map(frozenset, neighbours.values()))) > settings.users / 4


def test_active_users_join_as_many_groups_as_raes():
    settings = WorldSettings.of(users=12_000, listed_users=10, photos=2_000_000, groups=20_000)
    people = make_people(settings)
    joined = np.bincount(make_groups(settings, people).members, minlength=settings.users)
    active = joined[people.photos >= 100]
    assert 21 < np.median(active) < 29 and 75 < active.mean() < 105 and joined.max() == 2_500


def test_the_demo_takes_about_a_thousand_calls(db):
    write_world(db, WorldSettings.demo())
    assert db.value("SELECT max(hop) FROM users") == 3
    assert 900 < 3 * row_counts(db)["users"] + db.value("SELECT count(*) FROM groups") < 1_100


@pytest.mark.large
def test_one_preset_fills_both_papers_protocols(db):
    write_world(db, WorldSettings.full_protocols())
    photos = tagged_photos(db)
    users = pd.read_sql(
        "SELECT user_id, count(contact_id) AS contacts FROM users LEFT JOIN contacts"
        " USING (user_id) WHERE contacts_state = 'complete' GROUP BY user_id",
        db.connection,
        index_col="user_id",
    )
    late, new = photos.uploaded > photos.uploaded.quantile(0.8), ~photos.repeat
    users["rich"] = photos.user_id[new & (photos["count"] >= 8)].value_counts()
    users["before"] = photos.user_id[~late].value_counts()
    users["after"] = photos.user_id[new & late & (photos["count"] >= 10)].value_counts()
    assert (users.rich >= 10).sum() >= 1_000
    qualified = users.contacts[(users.before >= 100) & (users.after >= 20)]
    assert np.bincount(np.digitize(qualified, BUCKETS), minlength=6).min() >= 50
