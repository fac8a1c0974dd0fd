"""No answer reaches a method: not through a stale split, a query's history, its place or item."""

import pytest
from evaluating import answers, exported_queries, folksonomy
from stores import fill

import tagfield
from tagfield.db.splits import load_split
from tagfield.recommender.registry import Methods


@pytest.fixture
def store(db):
    return folksonomy(db)


def copies(split, user=None, time=None):
    return [
        (f"copy{query.number}", user or query.user, time, " ".join(query.given + query.hidden))
        for query in split.queries
    ]


def undated_copies(db, split):
    fill(db, copies(split))


def early_copies_under_another_owner(db, split):
    fill(db, copies(split, "other", 1))


def copies_that_reuse_keys(db, split):
    with db.writing():  # the top keys are photos met only in pools
        db.execute("DELETE FROM photos WHERE source = 'pool'")
    fill(db, copies(split, time=1))


def untagged_photos_given_the_answers(db, split):
    keys = db.execute("SELECT id FROM photos WHERE tags = ''").fetchall()
    with db.writing():
        for (key,), (_, user, _, tags) in zip(keys, copies(split), strict=False):
            sql = "UPDATE photos SET user_id = ?, uploaded = 1, tags = ? WHERE id = ?"
            db.execute(sql, (user, tags.replace(" ", "\t"), key))


@pytest.mark.parametrize(
    ("protocol", "change"),
    [
        ("temporal", undated_copies),
        ("latest", early_copies_under_another_owner),
        ("newest", copies_that_reuse_keys),
        ("replay", untagged_photos_given_the_answers),
    ],
)
def test_a_stale_split_keeps_its_answers_out_of_training(store, protocol, change):
    before = store.evaluate(protocol=protocol, method=["hu-pc", "hu-cc"]).summary
    change(store.db, load_split(store.db, before["split"]))
    after = store.evaluate(split=before["split"], method=["hu-pc", "hu-cc"]).summary
    assert after["methods"] == before["methods"]
    assert before["current"] and not after["current"] and not store.results()[0].summary["current"]


def test_a_split_whose_training_has_all_been_retagged_is_refused(store):
    store.evaluate(method="hu")
    with store.db.writing():
        store.db.execute("UPDATE photos SET tags = tags || char(9) || 'new'")
    with pytest.raises(tagfield.TagfieldError, match="no photo left to train on"):
        store.evaluate(method="hu", split="temporal-1")


def test_a_split_by_rank_is_refused_once_photos_have_dates(db):
    store = folksonomy(db, dated=False)
    store.evaluate(method="hu")
    fill(db, [("new", "u1", 1_600_000_000, "sea")])
    with pytest.raises(tagfield.TagfieldError, match="goes by the order of undated photos"):
        store.evaluate(method="hu", split="latest-1")


def test_a_replayed_history_is_the_owners_photos_since_the_cut_and_strictly_before(store, tmp_path):
    seen = {}

    def spy(context, query):
        photos = [(photo.time, sorted(photo.tags)) for photo in context.photos()]
        seen[query.user, query.time] = sorted(photos)
        return {}

    store.define("spy", scorer=spy, context="personal")
    split = load_split(store.db, store.evaluate(protocol="replay", method="spy").summary["split"])
    store.export(tmp_path / "out", split=split.name)
    sql = "SELECT uploaded, tags FROM photos WHERE user_id = ? AND tags != '' AND source != 'pool'"
    ties = replayed = 0
    for query, line in zip(split.queries, exported_queries(tmp_path / "out"), strict=True):
        own = [(t, sorted(tags.split())) for t, tags in store.db.execute(sql, (query.user,))]
        assert seen[query.user, query.time] == sorted(p for p in own if p[0] < query.time)
        history = [(photo["time"], photo["tags"]) for photo in line.get("history", [])]
        assert sorted(history) == sorted(p for p in own if split.cut < p[0] < query.time)
        ties += sum(time == query.time for time, _ in own) > 1
        replayed += bool(history)
    assert ties > 5 and replayed > 5


def test_without_history_replay_is_temporal(store):
    temporal, replay, without = (
        store.evaluate(method="hu", **settings).summary
        for settings in ({}, {"protocol": "replay"}, {"protocol": "replay", "without": "history"})
    )
    assert temporal["methods"] == without["methods"] != replay["methods"]
    assert "history" in replay["inputs"]["hu"] and "history" not in without["inputs"]["hu"]


@pytest.mark.parametrize("protocol", ["replay", "newest"])
def test_no_hidden_tag_reaches_a_query_through_history_place_or_item(db, tmp_path, protocol):
    """Twin stores differ only in tags that no query of theirs may see, and get the same answers."""
    with tagfield.open(tmp_path / "twin.db", create=True) as twin:
        stores, settings = (folksonomy(db), folksonomy(twin.db)), {"protocol": protocol, "given": 0}
        first = stores[0].evaluate(method="popular", **settings).summary["split"]
        queries = load_split(db, first).queries
        secret, watched = [(query.photo_id,) for query in queries], queries
        if protocol == "replay":  # all that was uploaded from one query's time on
            moment = sorted(query.time for query in queries)[len(queries) // 2]
            secret = db.execute("SELECT photo_id FROM photos WHERE uploaded >= ?", (moment,))
            watched = [query for query in queries if query.time <= moment]
        with twin.db.writing():
            twin.db.connection.executemany(
                "UPDATE photos SET tags = 'x' || replace(tags, char(9), char(9) || 'x')"
                " WHERE photo_id = ? AND tags != ''",
                list(secret),
            )
        found = []
        for number, store in enumerate(stores):
            lists = answers(store, tmp_path / str(number), method=list(Methods()), **settings)
            numbers = {q.photo_id: q.number for q in load_split(store.db, first).queries}
            found.append({name: {p: lists[name][n] for p, n in numbers.items()} for name in lists})
    both = {query.photo_id for query in watched} & found[1]["popular"].keys()
    assert len(both) > 20 and found[0].keys() == set(Methods())
    assert [m for m in found[0] if any(found[0][m][p] != found[1][m][p] for p in both)] == []


def test_methods_get_what_is_known_of_a_photo_unless_it_is_withheld(store):
    def keys(**settings):
        seen = set()

        def spy(context, query):
            seen.update(query.model_dump(exclude_defaults=True))
            return {}

        store.define("spy", scorer=spy)
        store.evaluate(method="spy", **settings)
        return seen - {"user", "tags", "time"}

    assert keys() == {"item", "latitude", "longitude"}
    assert keys(titles=True, without=["place", "item"]) == {"title"}
    lacks = store.evaluate(method=["hu", "rae"], without=["contacts", "groups"]).summary["lacks"]
    assert lacks == {"hu": "no contacts", "rae": "no groups"}


def test_a_withheld_source_scores_as_in_a_store_that_lacks_it(store):
    settings = {"protocol": "replay", "method": ["learned", "bll-c", "mp-item"], "titles": True}
    withheld = store.evaluate(**settings, without=["place", "item", "title"]).summary
    with store.db.writing():
        store.db.execute(
            "UPDATE photos SET item_id = NULL, latitude = NULL, longitude = NULL, title = ''"
        )
    lacking = store.evaluate(**settings).summary
    assert withheld["methods"] == lacking["methods"] and withheld["lacks"]["mp-item"] == "no items"
    assert "\nmp-item, without item or place or title  -" in store.result(1).render()


def test_contacts_are_those_of_the_cut_date(store):
    settings = {"method": ["hu-sc", "rae-scc"], "protocol": "temporal"}
    before = store.evaluate(**settings).summary
    later = load_split(store.db, before["split"]).cut + 1
    with store.db.writing():
        store.db.execute("UPDATE users SET hop = 1")
        for sql in (
            "INSERT INTO contact_changes SELECT user_id, contact_id, NULL, ?1 FROM contacts"
            " WHERE user_id < 'u3'",
            "INSERT INTO contact_changes SELECT user_id, 'u7', ?1, NULL FROM users WHERE user_id"
            " NOT IN (SELECT user_id FROM contacts WHERE contact_id = 'u7') AND user_id != 'u7'",
        ):
            store.db.execute(sql, (later,))
        store.db.execute("DELETE FROM contacts WHERE user_id < 'u3'")
        store.db.execute(
            "INSERT INTO contacts SELECT user_id, contact_id, 'crawl' FROM contact_changes"
            " WHERE added NOTNULL"
        )
    assert store.evaluate(**settings).summary["methods"] == before["methods"]
    assert store.evaluate(**settings, cut=later).summary["methods"] != before["methods"]


def test_a_removed_photo_leaves_splits_and_results(store):
    summary = store.evaluate(method="hu").summary
    gone = load_split(store.db, summary["split"]).queries[0]
    with store.db.writing():
        store.db.execute("DELETE FROM photos WHERE photo_id = ?", (gone.photo_id,))
    for table in ("split_queries", "query_scores", "query_ranks"):
        numbers = [number for (number,) in store.db.execute(f"SELECT number FROM {table}")]
        assert gone.number not in numbers and len(numbers) == summary["queries"] - 1
