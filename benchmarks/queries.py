"""Build, query, start-up and evaluation times, with per-query scipy slicing as the peer.

Usage: queries.py [SET]...   where a SET is a real set or a share of paper scale.
"""

import json
import statistics

import numpy as np
from measure import WORK, command, in_new_process, print_table, timed
from worlds import REAL_SETS, label, store_path, wanted_sets

import tagfield
from tagfield.config.evaluate import USUAL_METHODS
from tagfield.recommender.contexts import community

METHODS = ("hu", "rae", "learned")
QUERIES = 2000
SCIPY_QUERIES = 200


def drawn_queries(corpus, count, photos=None):
    """Two tags of a random photo, so that tags and users come up as often as they do in use."""
    random = np.random.default_rng(1)
    photos = np.arange(corpus.photo_count) if photos is None else photos
    photos = photos[corpus.photo_tags.lengths[photos] >= 2]
    return [
        {
            "user": corpus.users[corpus.owners[photo]],
            "tags": corpus.tags.texts(random.choice(corpus.photo_tags[photo], 2, False).tolist()),
        }
        for photo in random.choice(photos, count)
    ]


def hard_queries(corpus):
    def of(user):
        return drawn_queries(corpus, 20, np.arange(*corpus.user_photos[user : user + 2]))

    photos = np.diff(corpus.user_photos)
    active = photos >= 20
    counts = {
        "photos": photos,
        "contacts": corpus.contacts.lengths,
        "groups": corpus.memberships.lengths,
    }
    common = [query | {"tags": corpus.tags.texts([0, 1])} for query in drawn_queries(corpus, 20)]
    return {f"a tag on {corpus.tag_photos[0]:,} photos": common} | {
        f"a user with {(count * active).max():,} {name}": of((count * active).argmax())
        for name, count in counts.items()
    }


def milliseconds(store, method, queries):
    list(store.recommend_many(queries, method=method))  # warms the caches
    return [1000 * timed(lambda q=q: store.recommend(**q, method=method))[0] for q in queries]


def scipy_hu(model):
    """`hu` by slicing scipy matrices for each query. Communities are found outside the timing."""
    from scipy import sparse

    corpus = model.corpus
    offsets = corpus.photo_tags.offsets[: corpus.photo_count + 1]
    parts = np.ones(offsets[-1], np.int32), corpus.photo_tags.values[: offsets[-1]], offsets
    by_photo = sparse.csr_matrix(parts, (corpus.photo_count, len(corpus.tags)))
    by_tag = by_photo.T.tocsr()

    def best(tags, scores):
        if len(tags) > 100:
            kept = scores >= np.partition(scores, -100)[-100]
            tags, scores = tags[kept], scores[kept]
        order = np.lexsort((tags, -scores.round(12)))[:100]
        return tags[order], scores[order]

    def added(lists, given):
        tags, places = np.unique(np.concatenate([tags for tags, _ in lists]), return_inverse=True)
        scores = np.bincount(places, np.concatenate([scores for _, scores in lists]))
        kept = ~np.isin(tags, given)
        return best(tags[kept], scores[kept])

    def scored(given, owners):
        lists = []
        for tag in given:
            photos = by_tag.indices[by_tag.indptr[tag] : by_tag.indptr[tag + 1]]
            if owners is not None:
                ends = photos.searchsorted(
                    [corpus.user_photos[owners], corpus.user_photos[owners + 1]]
                )
                photos = np.concatenate([photos[:0], *(photos[a:b] for a, b in ends.T)])
            tags, counts = np.unique(by_photo[photos].indices, return_counts=True)
            lists.append(best(tags[tags != tag], counts[tags != tag] / max(len(photos), 1)))
        return added(lists, given)

    def answer(user, friends, given):
        social = added([scored(given, None), scored(given, friends)], given)[0]
        own = scored(given, np.array([user]))[0]
        longest = max(len(social), len(own))
        return added([(t, longest - np.arange(len(t))) for t in (social, own)], given)[0][:10]

    return answer


def query_times(path):
    store = tagfield.open(path)
    model = store.recommender.model()
    corpus, queries = model.corpus, drawn_queries(model.corpus, QUERIES)
    single = {}
    for method in METHODS:
        times = np.quantile(milliseconds(store, method, queries), [0.5, 0.99])
        single[method] = "{:.2f}, {:.2f}".format(*times)

    seconds, ours = timed(lambda: list(store.recommend_many(queries, method="hu")), repeat=3)
    peer, users = scipy_hu(model), [corpus.users.find(query["user"]) for query in queries]
    asked = [
        (user, community(model, user), [*map(corpus.tags.find, query["tags"])])
        for user, query in zip(users[:SCIPY_QUERIES], queries, strict=False)
    ]
    peer_seconds, theirs = timed(lambda: [peer(*query) for query in asked], repeat=2)
    for our, their in zip(ours, theirs, strict=False):
        if [suggestion.tag for suggestion in our] != corpus.tags.texts(their.tolist()):
            raise SystemExit("scipy's answer differs from ours")
    rate, peer_rate = QUERIES / seconds, SCIPY_QUERIES / peer_seconds
    batch = {"tagfield": round(rate), "scipy slicing": round(peer_rate), "Ratio": rate / peer_rate}

    hard = [
        {"Case": case} | {m: statistics.median(milliseconds(store, m, asked)) for m in METHODS}
        for case, asked in (hard_queries(corpus) if len(corpus.groups) else {}).items()
    ]
    return single, batch, hard, queries


def start_up(path, queries):
    query = [*queries[0]["tags"], "--user", queries[0]["user"]]
    batch = WORK / "queries.jsonl"
    batch.write_text("".join(json.dumps(query) + "\n" for query in queries * 10))
    lines = {
        "--help": ["--help"],
        "status": ["status", path],
        "recommend, hu": ["recommend", path, *query, "--method", "hu"],
        "recommend, learned": ["recommend", path, *query],
        f"--batch of {10 * len(queries):,}, hu": [
            "recommend",
            path,
            "--batch",
            batch,
            "--method",
            "hu",
        ],
    }
    return {name: min(command(*line).seconds for _ in range(3)) for name, line in lines.items()}


def described(cost):
    return f"{cost.seconds:.3g} s, {cost.peak_gib:.1f} GiB"


def stage_times(name, path):
    """Whole commands. Stages that an earlier benchmark left current are built again."""
    row = {
        stage: described(command("build", path, "--only", stage, "--force"))
        for stage in ("cooccurrence", "influence")
    }
    forget_ranker(path)
    row["ranker"] = described(command("build", path, "--only", "ranker"))
    flags = [
        part for method in USUAL_METHODS if method != "learned" for part in ("--method", method)
    ]
    protocol = "latest" if name in REAL_SETS else "hu"
    cost = command("evaluate", path, "--protocol", protocol, *flags, "--json")
    queries = json.loads(cost.result)["queries"]
    return row | {"evaluate": f"{described(cost)} (`{protocol}`, {queries:,} queries)"}


def forget_ranker(path):
    from tagfield.db.stages import drop_stage

    with tagfield.open(path) as store, store.db.writing():
        drop_stage(store.db, "ranker")


def main():
    stages, singles, batches, starts = [], [], [], []
    for name in wanted_sets():
        path, row = store_path(name), {"Data": label(name)}
        stages.append(row | stage_times(name, path))
        cost = in_new_process(query_times, path)
        single, batch, hard, queries = cost.result
        singles.append(row | single)
        batches.append(row | batch)
        starts.append(row | start_up(path, queries))
    print_table("`build --only STAGE`, and `evaluate` with the 13 methods before `learned`", stages)
    print_table("One warm query through the Python API: median, 99th percentile (ms)", singles)
    print_table(f"Hard cases, {label(name)}: median (ms)", hard)
    print_table("`hu` in batch (queries a second)", batches)
    print_table("A new process (s)", starts)


if __name__ == "__main__":
    main()
