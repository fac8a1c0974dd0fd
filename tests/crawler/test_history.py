"""The contact graph over time, and crawls of contacts alone."""

from types import SimpleNamespace

import pytest

from tagfield.db.crawl.history import contacts_at, graph_changed_since
from tagfield.db.crawl.state import forget_crawl_state

SEED = "1@N00"


@pytest.fixture
def changing(village, monkeypatch):
    """Crawled at time 10, and refreshed at 20 and 30. 9 stays outside the crawl."""
    changes = {
        10: [],
        20: [
            "DELETE FROM contacts WHERE (user_id, contact_id) = ('2', '3')",
            "INSERT INTO contacts (user_id, contact_id) VALUES ('3', '2'), ('3', '9')",
        ],
        30: [
            "INSERT INTO contacts (user_id, contact_id) VALUES ('2', '3')",
            "DELETE FROM contacts WHERE (user_id, contact_id) = ('3', '2')",
        ],
    }
    village.graphs = {}
    for now, statements in changes.items():
        monkeypatch.setattr("tagfield.db.crawl.rows.time", SimpleNamespace(time=lambda n=now: n))
        for sql in statements:
            village.change(sql)
        village.crawl(seed=SEED, hops=2, contacts_only=True, refresh=True)
        village.graphs[now] = set(village.db.execute("SELECT user_id, contact_id FROM contacts"))
    return village


def history(scene, user):
    sql = "SELECT contact_id, first_seen, gone, on_first_listing FROM contact_history"
    return set(scene.db.execute(f"{sql} WHERE user_id = '{user}@N00'"))


def test_when_each_contact_came_and_went(changing):
    assert history(changing, 2) == {
        ("3@N00", 10, 20, 1),
        ("3@N00", 30, None, 0),
        ("4@N00", 10, None, 1),
    }
    assert history(changing, 3) == {
        (SEED, 10, None, 1),
        ("2@N00", 20, 30, 0),
        ("9@N00", 20, None, 0),
    }


def test_the_graph_as_it_was(changing):
    for moment, seen in {0: 10, 19: 10, 20: 20, 29: 20, 30: 30}.items():
        then = set(changing.db.execute(f"SELECT * FROM {contacts_at(moment)}"))
        assert then == changing.graphs[seen]
        assert graph_changed_since(changing.db, moment) == (moment < 30)


def test_history_leaves_with_its_user(changing):
    changing.change("UPDATE users SET gone = 1 WHERE user_id = '2'")
    changing.crawl(refresh=True)
    changing.crawl()
    assert not history(changing, 2) and history(changing, 3)
    with changing.db.writing():
        forget_crawl_state(changing.db, "9@N00")
    assert "9@N00" not in "".join(changing.db.connection.iterdump())


def test_contacts_only_and_then_the_rest(village):
    summary = village.crawl(seed=SEED, contacts_only=True)
    assert (summary.users, summary.contacts, summary.photos) == (5, 6, 0)
    assert len(village.asked("getPublicList")) == summary.calls == 4
    assert village.status()["projected_users"] == 5
    assert village.crawl(contacts_only=False).calls == 11
    assert village.data() == village.fresh_data(seed=SEED)
