"""Build, query, start-up and evaluation times, with per-query scipy slicing as the peer.

Usage: queries.py [SET]...   where a SET is a real set or a share of paper scale.

Set TAGFIELD_EARLIER to the python of an earlier release to time its queries too. It gets a store
of its own, NAME-earlier.db in the work folder, which is imported from ours if it is missing.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import ROOT, WORK, command, in_new_process, print_table, timed
from worlds import REAL_SETS, label, store_path, wanted_sets

import tagfield
from tagfield.config.methods import DEFAULT_METHOD, USUAL_METHODS
from tagfield.db.stages import discard_stages
from tagfield.recommender.contexts import community

METHODS = ("hu", "rae", DEFAULT_METHOD)
QUERIES = 2000
SCIPY_QUERIES = 200
EARLIER = os.environ.get("TAGFIELD_EARLIER")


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


def query_sets(corpus):
    """The usual queries, and the hard ones where the store has contacts and groups."""
    sets = {"random photos": drawn_queries(corpus, QUERIES)}
    if not len(corpus.groups):
        return sets
    common = [query | {"tags": corpus.tags.texts([0, 1])} for query in drawn_queries(corpus, 20)]
    sets[f"a tag on {corpus.tag_photos[0]:,} photos"] = common
    photos = np.diff(corpus.user_photos)
    counts = np.array([photos, corpus.contacts.lengths, corpus.memberships.lengths])
    for user in dict.fromkeys((counts * (photos >= 20)).argmax(axis=1).tolist()):
        case = "a user with {:,} photos, {:,} contacts and {:,} groups".format(*counts[:, user])
        sets[case] = drawn_queries(corpus, 20, np.arange(*corpus.user_photos[user : user + 2]))
    return sets


def earlier_store(path):
    own = path.with_stem(f"{path.stem}-earlier")
    if not own.exists():
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            command("export", path, folder)
            tables = ("photos", "contacts", "memberships", "pools")
            files = [file for name in tables for file in Path(folder).glob(f"{name}.csv")]
            subprocess.run([EARLIER, "-P", "-m", "tagfield", "import", own, *files], check=True)
    subprocess.run([EARLIER, "-P", "-m", "tagfield", "build", own], check=True)
    return own


def query_times(python, path, sets):
    """Rows of a table, from a process of that release."""
    line = [python, "-P", ROOT / "benchmarks" / "query_timer.py", path, *METHODS]
    done = subprocess.run(
        line, input=json.dumps(sets), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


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


def beside_scipy(path):
    store = tagfield.open(path)
    model = store.recommender.data()
    corpus, sets = model.corpus, query_sets(model.corpus)
    queries = sets["random photos"]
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
    return batch, sets


def start_up(python, path, queries):
    def seconds(arguments):
        line = [python, "-P", "-m", "tagfield", *map(str, arguments)]
        return timed(lambda: subprocess.run(line, capture_output=True, check=True), repeat=3)[0]

    query = ["recommend", path, *queries[0]["tags"], "--user", queries[0]["user"]]
    batch = WORK / "queries.jsonl"
    batch.write_text("".join(json.dumps(query) + "\n" for query in queries * 10))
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


def stage_times(name, path):
    """Whole commands. Stages that an earlier benchmark left current are built again."""
    row = {
        stage: described(command("build", path, "--only", stage, "--force"))
        for stage in ("cooccurrence", "influence")
    }
    with tagfield.open(path) as store:
        discard_stages(store.db, ["ranker"])
    row["ranker"] = described(command("build", path, "--only", "ranker"))
    flags = [
        part
        for method in USUAL_METHODS
        if method != DEFAULT_METHOD
        for part in ("--method", method)
    ]
    protocol = "latest" if name in REAL_SETS else "hu"
    cost = command("evaluate", path, "--protocol", protocol, *flags, "--json")
    queries = json.loads(cost.result)["queries"]
    return row | {"evaluate": f"{described(cost)} (`{protocol}`, {queries:,} queries)"}


def main():
    stages, singles, batches, starts = [], [], [], []
    for name in wanted_sets():
        path, row = store_path(name), {"Data": label(name)}
        stages.append(row | stage_times(name, path))
        batch, sets = in_new_process(beside_scipy, path).result
        batches.append(row | batch)
        releases = [("this", sys.executable, path)]
        releases += [("earlier", EARLIER, earlier_store(path))] if EARLIER else []
        for release, python, own in releases:
            named = row | {"Release": release}
            singles += [named | times for times in query_times(python, own, sets)]
            starts.append(named | start_up(python, own, sets["random photos"]))
    print_table(
        "`build --only STAGE`, and `evaluate` with the usual methods but the default", stages
    )
    singles.sort(key=lambda row: (row["Data"], row["Queries"], row["Method"]))
    print_table("Queries through the Python API (ms a query)", singles)
    print_table("`hu` in batch (queries a second)", batches)
    print_table("A new process (s)", starts)


if __name__ == "__main__":
    main()
