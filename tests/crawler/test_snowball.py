import csv
import random
from collections import Counter
from math import ceil

import networkx as nx
import pytest

from tagfield.crawler.credentials import CrawlError
from tagfield.crawler.describe import at_the_quota
from tagfield.db.database import Database

SEED = "1@N00"


def test_three_hops(village):
    summary = village.crawl(seed=SEED, groups=False)
    assert village.hops() == {SEED: 0, "2@N00": 1, "3@N00": 1, "4@N00": 2, "5@N00": 3}
    assert (summary.users, summary.contacts, summary.photos, summary.calls) == (5, 6, 15, 9)
    assert set(village.column("SELECT tags FROM photos")) == {"sea\tbluesky"}
    last_hop = "SELECT user_id FROM users WHERE contacts_state = 'not fetched'"
    assert village.column(last_hop) == ["5@N00"]
    assert village.crawl().calls == 0


def check_against_networkx(scene, graph, photos, seeds, hops):
    summary = scene.crawl(seed=[f"{seed}@N00" for seed in seeds], hops=hops, groups=False)
    distances = nx.multi_source_dijkstra_path_length(graph, seeds, cutoff=hops)
    inner = [user for user, hop in distances.items() if hop < hops]
    assert scene.hops() == {f"{user}@N00": hop for user, hop in distances.items()}
    assert set(scene.db.execute("SELECT user_id, contact_id FROM contacts")) == {
        (f"{user}@N00", f"{contact}@N00") for user, contact in graph.out_edges(inner)
    }
    assert set(scene.db.execute("SELECT photo_id, user_id, uploaded, tags FROM photos")) == {
        (photo, f"{user}@N00", time, tags.replace(" ", "\t"))
        for photo, user, time, tags in photos
        if user in distances
    }
    owned = Counter(photo[1] for photo in photos)
    fewest = sum(ceil(owned[user] / 500) or 1 for user in distances)
    return summary.calls, fewest + sum(ceil(graph.degree(user) / 1000) or 1 for user in inner)


@pytest.mark.parametrize("random_seed", range(3))
def test_random_graphs_under_faults(scene, random_seed):
    graph = nx.relabel_nodes(nx.gnm_random_graph(50, 90, random_seed, directed=True), str)
    rng = random.Random(random_seed)
    photos = [(str(n), rng.choice(list(graph)), rng.randrange(1, 9), "a b") for n in range(200)]
    scene.add(contacts=graph.edges, photos=photos)
    scene.flickr.fault_rate = 0.1
    check_against_networkx(scene, graph, photos, {"0", "1"}, hops=3)


@pytest.mark.large
def test_lastfm_in_the_fewest_calls(scene, shared):
    def rows(name):
        with (shared / "data/lastfm" / name).open(encoding="utf-8") as file:
            return list(csv.reader(file))[1:]

    graph = nx.DiGraph(map(tuple, rows("contacts.csv")))
    photos = [
        (p, user, int(time) if time else 1, tags) for p, user, time, tags in rows("photos.csv")
    ]
    scene.add(contacts=graph.edges, photos=photos)
    calls, fewest = check_against_networkx(scene, graph, photos, {"2"}, hops=2)
    assert calls == fewest > 300


def test_long_lists_take_the_largest_pages(scene):
    scene.add(contacts=[(1, contact) for contact in range(2, 1102)])
    scene.upload(1, range(1, 1001))
    scene.crawl(seed=SEED, hops=1, groups=False, max_users=1)
    assert scene.asked("getPublicList") == scene.asked("Photos") == [(SEED, 1), (SEED, 2)]
    assert scene.times() == list(range(1, 1001))


@pytest.mark.parametrize(
    ("seed", "lookups"),
    [
        (" 1@n00 ", 0),
        ("https://www.flickr.com/photos/1%40N00/albums", 0),
        ("Åsa & co", 1),
        ("flickr.com/people/%C3%85sa%20%26%20co/", 1),
    ],
)
def test_seeds_as_people_type_them(village, seed, lookups):
    village.change("UPDATE users SET name = 'Åsa & co' WHERE user_id = '1'")
    assert village.crawl(seed=seed, hops=0, groups=False).calls == 1 + lookups
    assert village.column("SELECT user_id || name FROM users") == ["1@N00Åsa & co"]
    assert village.crawl(seed=seed).calls == 0


def test_an_unknown_name_changes_nothing(village):
    village.crawl(seed=SEED, hops=0)
    with pytest.raises(CrawlError, match="knows no user 'nobody'"):
        village.crawl(seed=["2@N00", "nobody"], hops=2)
    assert village.crawl().calls == 0


def test_an_unknown_id_is_an_error_when_it_is_the_only_seed(village):
    with pytest.raises(CrawlError, match="shows no user 404@N00"):
        village.crawl(seed="404@N00")
    assert village.crawl(seed=SEED).users == 6


@pytest.mark.parametrize("dates", [{}, {"since": 1}])
def test_deleted_users_are_recorded_and_passed_over(village, dates):
    village.change("UPDATE users SET gone = 1 WHERE user_id = '2'")
    assert village.crawl(seed=SEED, **dates).set_aside == 0
    assert village.column("SELECT user_id FROM users WHERE gone") == ["2@N00"]
    assert village.column("SELECT user_id FROM contacts WHERE contact_id = '2@N00'")
    assert village.asked().count(("2@N00", 1)) == 1


def test_a_hidden_contact_list_does_not_hide_the_photos(village):
    village.flickr.inject("not-found", method="contacts.getPublicList")
    assert village.crawl(seed=SEED, groups=False).photos == 3
    assert village.column("SELECT contacts_state || gone FROM users") == ["not fetched0"]


@pytest.mark.parametrize("fault", [None, "loose-dates", "login-needed", "token-absent"])
def test_dates(scene, fault):
    scene.upload(1, range(1, 2001))
    if fault:
        scene.flickr.inject(fault, method="people.getPhotos")
    summary = scene.crawl(seed=SEED, hops=0, groups=False, since=900, until=1200)
    assert scene.times() == list(range(900, 1201))
    assert summary.calls == {None: 1, "loose-dates": 3}.get(fault, 4)
    assert scene.column("SELECT photos_state FROM users") == ["complete"]


def test_groups_come_last_and_each_pool_once(village):
    village.crawl(seed=SEED)
    methods = [call.method for call in village.flickr.calls]
    assert set(methods[9:]) == {"people.getPublicGroups", "groups.pools.getPhotos"}
    assert village.asked("pools.getPhotos") == [("70@N00", 1)]  # the pool of 71 is empty
    assert village.column("SELECT added FROM pools") == [400, 500]
    assert village.column("SELECT photo_id FROM photos WHERE source = 'pool'") == ["9000200"]
    assert "9@N00" not in village.hops()
    assert village.column("SELECT pool_state FROM groups") == ["complete"] * 2

    village.crawl(seed="9@N00")
    assert village.column("SELECT photo_id FROM photos WHERE source = 'pool'") == []


@pytest.mark.parametrize("fault", ["not-found", "no-permission", "members-only"])
def test_closed_pools_are_passed_over(village, fault):
    village.flickr.inject(fault, method="groups.pools.getPhotos")
    assert village.crawl(seed=SEED).set_aside == 0
    assert village.column("SELECT pool_state FROM groups") == ["complete", "not fetched"]


def test_progress_and_projection(village):
    village.crawl(seed=SEED)
    assert village.notes[0].startswith("Hop 1 has 2 users. Projected: ")
    assert "an hour" not in village.notes[0]
    assert at_the_quota(10**6, 3600) == "; 11.6 days at 3,600 calls an hour"
    assert village.details[0].startswith("hop 0, 1 user, 0 photos, 0 calls, about ")


def test_the_command_needs_a_key_and_a_seed_before_it_makes_a_store(cli, tmp_path, monkeypatch):
    path = tmp_path / "new.db"
    local = ["--api-url", "http://127.0.0.1:9/"]
    message = cli("crawl", path, "--seed", SEED, *local, code=1).stderr
    assert all(word in message for word in ("FLICKR_API_KEY", "Pro", "import", "demo"))
    monkeypatch.setenv("FLICKR_API_KEY", "key")
    monkeypatch.setenv("FLICKR_API_SECRET", "secret")
    assert "--seed" in cli("crawl", path, *local, code=2).stderr
    for misuse in (
        ["--full"],
        ["--seed", " "],
        ["--calls-per-hour", "0"],
        ["--api-url", "127.0.0.1"],
        ["--since", "2011-01-01", "--until", "2010-01-01"],
    ):
        cli("crawl", path, "--seed", SEED, *local, *misuse, code=2)
    assert not path.exists()


def test_a_store_cannot_send_the_key_to_another_host(village, cli):
    village.crawl(seed=SEED, max_calls=1)
    assert "Finished" in cli("crawl", village.db.path, "--calls-per-hour", "1e9").stderr
    with village.db.writing():
        village.db.execute(
            "UPDATE crawl_state SET value = '\"http://other.invalid/\"' WHERE name = 'api_url'"
        )
    assert "--api-url" in cli("crawl", village.db.path, code=2).stderr


def test_a_second_crawl_is_refused(village, cli):
    with Database(village.db.path) as other, other.only_one("crawl"):
        assert "another crawl" in cli(*village.cli("--seed", SEED), code=1).stderr
