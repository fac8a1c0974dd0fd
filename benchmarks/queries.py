"""Build, query, start-up and evaluation times, with per-query scipy slicing as the peer.

Usage: queries.py [SET]...   where a SET is a real set or a share of paper scale.

Set TAGFIELD_EARLIER to the python of an earlier release to time it too. It gets a store of its
own, NAME-earlier.db in the work folder, which is imported from ours if it is missing. Builds print
their stages' times as they go.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import ROOT, WORK, command, in_new_process, print_table, timed
from scipy import sparse
from worlds import label, store_path, wanted_sets

import tagfield
from tagfield.config.methods import DEFAULT_METHOD
from tagfield.core.fields import QUERY_FIELDS
from tagfield.db.photos import read_photos
from tagfield.db.stages import MODEL_PREFIX, discard_stages, finished_stages
from tagfield.recommender.contexts import community

METHODS = ("hu", "rae", DEFAULT_METHOD)
QUERIES = 2000
SCIPY_QUERIES = 200
HARD_QUERIES = 20
HISTORY = 50
LARGE_STORE = 10**9  # bytes
EARLIER = os.environ.get("TAGFIELD_EARLIER")


def drawn_queries(store, count, photos=None):
    """Random photos' fields and two of their tags, so that each comes up as often as in use."""
    corpus, random = store.recommender.data().corpus, np.random.default_rng(1)
    photos = np.arange(corpus.photo_count) if photos is None else photos
    photos = random.choice(photos[corpus.photo_tags.lengths[photos] >= 2], count)
    columns = {key: f.name for key, f in QUERY_FIELDS.items() if key not in ("tags", "time")}
    with store.db.session():
        rows = read_photos(store.db, corpus.photo_keys[photos], [*columns.values()])
    return [
        {
            "user": corpus.users[corpus.owners[photo]],
            "tags": corpus.tags.texts(random.choice(corpus.photo_tags[photo], 2, False).tolist()),
            **dict(zip(columns, rows[corpus.photo_keys[photo]], strict=True)),
        }
        for photo in photos
    ]


def query_sets(store):
    """The usual queries, then the hard ones."""
    corpus, usual = store.recommender.data().corpus, drawn_queries(store, QUERIES)
    history = [{key: query[key] for key in query.keys() - {"user"}} for query in usual[-HISTORY:]]
    few, common = usual[:HARD_QUERIES], corpus.tags.texts([0, 1])
    sets = {
        "random photos": usual,
        f"a history of {HISTORY} photos": [query | {"history": history} for query in few],
        f"a tag on {corpus.tag_photos[0]:,} photos": [query | {"tags": common} for query in few],
    }
    photos = np.diff(corpus.user_photos)
    counts = np.array([photos, corpus.contacts.lengths, corpus.memberships.lengths])
    most = counts[counts.any(axis=1)] * (photos >= HARD_QUERIES)
    for user in dict.fromkeys(most.argmax(axis=1).tolist()):
        case = "a user with {:,} photos, {:,} contacts and {:,} groups".format(*counts[:, user])
        own = np.arange(*corpus.user_photos[user : user + 2])
        sets[case] = drawn_queries(store, HARD_QUERIES, own)
    return sets


def earlier_store(path):
    own = path.with_stem(f"{path.stem}-earlier")
    if not own.exists():
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            command("export", path, folder)
            tables = ("photos", "contacts", "memberships", "pools")
            files = [file for name in tables for file in Path(folder).glob(f"{name}.csv")]
            command("import", own, *files, python=EARLIER)
    return own


def query_times(python, path, sets):
    """Rows of a table, from a process of that release."""
    line = [python, "-P", ROOT / "benchmarks" / "query_timer.py", path, *METHODS]
    done = subprocess.run(
        line, input=json.dumps(sets), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def scipy_hu(data):
    """`hu` by slicing scipy matrices for each query. Communities are found outside the timing."""
    corpus = data.corpus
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


def beside_scipy(path):
    store = tagfield.open(path)
    data, sets = store.recommender.data(), query_sets(store)
    corpus = data.corpus
    queries = [{key: query[key] for key in ("user", "tags")} for query in sets["random photos"]]
    seconds, ours = timed(lambda: list(store.recommend_many(queries, method="hu")), repeat=3)
    peer, users = scipy_hu(data), [corpus.users.find(query["user"]) for query in queries]
    asked = [
        (user, community(data, user), [*map(corpus.tags.find, query["tags"])])
        for user, query in zip(users[:SCIPY_QUERIES], queries, strict=False)
    ]
    peer_seconds, theirs = timed(lambda: [peer(*query) for query in asked], repeat=2)
    for our, their in zip(ours, theirs, strict=False):
        if [suggestion.tag for suggestion in our] != corpus.tags.texts(their.tolist()):
            raise SystemExit("scipy's answer differs from ours")
    rate, peer_rate = QUERIES / seconds, SCIPY_QUERIES / peer_seconds
    batch = {"tagfield": round(rate), "scipy slicing": round(peer_rate), "Ratio": rate / peer_rate}
    return batch, sets


def start_up(python, path, queries):
    def seconds(arguments):
        line = [python, "-P", "-m", "tagfield", *map(str, arguments)]
        return timed(lambda: subprocess.run(line, capture_output=True, check=True), repeat=3)[0]

    query = ["recommend", path, *queries[0]["tags"], "--user", queries[0]["user"]]
    batch = WORK / "queries.jsonl"
    asked = (json.dumps({key: query[key] for key in ("user", "tags")}) for query in queries * 10)
    batch.write_text("\n".join(asked))
    lines = {
        "--help": ["--help"],
        "status": ["status", path],
        "recommend, hu": [*query, "--method", "hu"],
        f"recommend, {DEFAULT_METHOD}": query,
        f"--batch of {10 * len(queries):,}, hu": [*query[:2], "--batch", batch, "--method", "hu"],
    }
    return {name: seconds(line) for name, line in lines.items()}


def described(cost):
    return f"{cost.seconds:.3g} s, {cost.peak_gib:.1f} GiB"


def whole_commands(python, path):
    """A small store's first build may compile the kernels, so its second is the one that counts."""
    runs = 1 if path.stat().st_size > LARGE_STORE else 2
    for _ in range(runs):
        build = command("build", path, "--force", python=python)
    evaluate = "evaluate", path, *(f"--method={method}" for method in METHODS)
    costs = {"`build`": build}
    for name in ("`evaluate`", "`evaluate` again")[:runs]:
        costs[name] = command(*evaluate, python=python)
    return {name: described(cost) for name, cost in costs.items()}


def discard_models(path):
    """Those of an earlier run would spare the first `evaluate` its training."""
    with tagfield.open(path) as store, store.db.session():
        models = [name for name in finished_stages(store.db) if name.startswith(MODEL_PREFIX)]
        discard_stages(store.db, models)


def main():
    commands, singles, batches, starts = [], [], [], []
    for name in wanted_sets():
        path, row = store_path(name), {"Data": label(name)}
        discard_models(path)
        releases = [(row | {"Release": "this"}, sys.executable, path)]
        if EARLIER:
            releases.append((row | {"Release": "earlier"}, EARLIER, earlier_store(path)))
        commands += [named | whole_commands(python, own) for named, python, own in releases]
        batch, sets = in_new_process(beside_scipy, path).result
        batches.append(row | batch)
        for named, python, own in releases:
            singles += [named | times for times in query_times(python, own, sets)]
            starts.append(named | start_up(python, own, sets["random photos"]))
    print_table(f"A plain `build`, and `evaluate` with {', '.join(METHODS)}", commands)
    singles.sort(key=lambda row: (row["Data"], row["Queries"], row["Method"]))
    print_table("Queries through the Python API (ms a query)", singles)
    print_table("`hu` in batch (queries a second)", batches)
    print_table("A new process (s)", starts)


if __name__ == "__main__":
    main()
