"""Top-100 co-occurrence beside sparse-dot-topn and DuckDB: from arrays, and store to store.

Usage: cooccurrence.py [SET]...   where a SET is a real set or a share of paper scale.
"""

import time

import numpy as np
import pyarrow as pa
from measure import WORK, in_new_process, print_table, timed
from worlds import label, store_path, wanted_sets

import tagfield
from tagfield.core.arrays import Ragged
from tagfield.core.compiled import thread_count
from tagfield.core.reporter import SILENT
from tagfield.db import corpus as tables
from tagfield.db.database import Database
from tagfield.db.stages import drop_stage
from tagfield.etl.index.build import TOP, cooccurrence
from tagfield.etl.index.counting import CsrCounts, invert
from tagfield.pipeline.splits import built_corpus

SLOW_PEER_ENTRIES = 20_000_000  # past this, DuckDB counts a sample of the tags


def pairs_query(every):
    sample = f"WHERE hash(tag) % {every} = 0" if every > 1 else ""
    return f"""
        SELECT a.tag, b.tag AS other, count(*) AS together
        FROM (FROM entries {sample}) a JOIN entries b ON a.photo = b.photo AND a.tag != b.tag
        GROUP BY ALL
    """


def arrays(path):
    """Every side starts from the same photo-by-tag arrays, in memory."""
    with Database(path) as db:
        corpus = built_corpus(db)
    offsets = np.array(corpus.photo_tags.offsets[: corpus.photo_count + 1])
    tags = np.array(corpus.photo_tags.values[: offsets[-1]])
    return Ragged(offsets, tags), np.array(corpus.owners[: corpus.photo_count]), len(corpus.tags)


def repeats(photo_tags):
    return 5 if len(photo_tags.values) < 3e6 else 2 if len(photo_tags.values) < 3e7 else 1


def ours(path):
    photo_tags, owners, tag_count = arrays(path)

    def count(photo_tags, owners):
        postings = invert(photo_tags, owners, tag_count)
        chunks = cooccurrence(photo_tags, postings, len(owners), 0, SILENT)
        return CsrCounts.joined([top for top, _ in chunks])

    count(photo_tags.take(np.arange(9)), owners[:9])  # loads the compiled code
    seconds, top = timed(count, photo_tags, owners, repeat=repeats(photo_tags))
    return seconds, int(top.counts.sum())


def sparse_dot_topn(path):
    from scipy import sparse
    from sparse_dot_topn import sp_matmul_topn

    photo_tags, owners, tag_count = arrays(path)
    parts = np.ones(len(photo_tags.values), np.int32), photo_tags.values, photo_tags.offsets
    matrix = sparse.csr_matrix(parts, (len(owners), tag_count))

    def count():
        # One more than TOP, as each row holds its own tag.
        return sp_matmul_topn(
            matrix.T.tocsr(), matrix, TOP + 1, sort=True, n_threads=thread_count()
        )

    seconds, top = timed(count, repeat=repeats(photo_tags))
    return seconds, int(top.data.sum()) - matrix.nnz


def connect_duckdb():
    import duckdb

    settings = {
        "threads": thread_count(),
        "preserve_insertion_order": False,
        "memory_limit": "16GB",
    }
    connection = duckdb.connect(config=settings | {"temp_directory": str(WORK / "duckdb")})
    connection.execute("SET enable_progress_bar = false")
    return connection


def duckdb_arrays(path):
    photo_tags, _, _ = arrays(path)
    connection = connect_duckdb()
    connection.register("given", pa.table({"photo": photo_tags.rows, "tag": photo_tags.values}))
    connection.execute("CREATE TABLE entries AS FROM given")
    every = 1 if len(photo_tags.values) < SLOW_PEER_ENTRIES else 20
    # max_by with a length keeps a heap a group, which beats ranking in a window.
    query = (
        f"SELECT tag, max_by(together << 32 | other, (together << 32) - other, {TOP}) AS best"
        f" FROM ({pairs_query(every)}) GROUP BY tag"
    )
    seconds, top = timed(lambda: connection.sql(query).to_arrow_table())
    counts = top["best"].combine_chunks().flatten().to_numpy() >> 32
    if every == 1:
        return seconds, int(counts.sum())
    pairs = (photo_tags.lengths * (photo_tags.lengths - 1)).sum()
    sampled = connection.sql(f"SELECT sum(together) FROM ({pairs_query(every)})")
    return seconds * pairs / sampled.fetchall()[0][0], None


def emptied(path):
    db = Database(path)
    with db.writing():
        drop_stage(db, "tags")
        drop_stage(db, "cooccurrence")
    return db


def our_build(path):
    with tagfield.open(store_path("0.001")) as small:
        small.build(only="cooccurrence", force=True)  # loads the compiled code
    store = tagfield.Store(emptied(path))
    return timed(lambda: store.build(only="cooccurrence"))[0]


def duckdb_build(path):
    """The same three tables through our reader and writer, but no index. Also times the writes."""
    connection, db = connect_duckdb(), emptied(path)
    started = time.perf_counter()
    with db.reading():
        batches = list(tables.scan_photos(db))
    connection.register("photos", pa.Table.from_batches(batches))
    connection.execute(r"""
        CREATE TABLE words AS
        SELECT id AS photo, user_id AS owners, pool_only,
            unnest(string_split(tags, chr(9))) AS word
        FROM photos;
        CREATE TABLE cleaned AS
        SELECT word, regexp_replace(lower(nfc_normalize(word)), '[^\pL\pN\pM]', '', 'g') AS text
        FROM (SELECT DISTINCT word FROM words) WHERE NOT regexp_matches(word, '^\w+:\w+=');
        CREATE TABLE used AS
        SELECT DISTINCT photo, owners, text FROM words JOIN cleaned USING (word)
        WHERE text != '' AND NOT pool_only;
        CREATE TABLE tags AS
        SELECT (row_number() OVER (ORDER BY count(*) DESC, text))::INT AS tag, text,
            count(*) AS photos, count(DISTINCT owners) AS users
        FROM used GROUP BY text;
        CREATE TABLE entries AS SELECT photo::INT AS photo, tag FROM used JOIN tags USING (text);
    """)
    queries = {
        tables.write_tags: "SELECT text, photos, users FROM tags ORDER BY text",
        tables.write_photo_tags: """
            SELECT photo, '["' || string_agg(text, '","') || '"]' FROM used
            GROUP BY photo ORDER BY photo
        """,
        tables.write_cooccurrence: f"""
            SELECT a.text, '{{' || array_to_string(best, ',') || '}}' FROM tags a JOIN (
                SELECT p.tag, max_by(
                    '"' || b.text || '":' || together, (together << 32) - other, {TOP}
                ) AS best
                FROM ({pairs_query(1)}) p JOIN tags b ON b.tag = other GROUP BY p.tag
            ) USING (tag) ORDER BY a.text
        """,
    }
    results = {write: connection.sql(query).to_arrow_table() for write, query in queries.items()}
    computed = time.perf_counter()
    with db.writing():
        for write, result in results.items():
            for batch in result.to_batches():
                write(db, *batch.columns)
    return time.perf_counter() - started, time.perf_counter() - computed


def against(cost, seconds, our_seconds, note=""):
    return f"{seconds:.3g} s{note}, {cost.peak_gib:.1f} GiB ({seconds / our_seconds:.1f}×)"


def main():
    from_arrays, store_to_store = [], []
    for name in wanted_sets():
        path = store_path(name)
        row = {"Data": label(name)}
        # DuckDB's self-join of the whole does not fit a laptop at paper scale.
        duck = in_new_process(duckdb_build, path) if name != "1" else None
        built = in_new_process(our_build, path)
        row["tagfield"] = f"{built.result:.3g} s, {built.peak_gib:.1f} GiB"
        if duck:
            row["DuckDB"] = against(duck, duck.result[0], built.result)
            row["The bare writes"] = f"{duck.result[1]:.3g} s ({duck.result[1] / built.result:.0%})"
        store_to_store.append(row)

        us, topn, duck = (
            in_new_process(side, path) for side in (ours, sparse_dot_topn, duckdb_arrays)
        )
        seconds, total = us.result
        if {topn.result[1], duck.result[1]} - {total, None}:
            raise SystemExit(f"the sides disagree on {name}: {us}, {topn}, {duck}")
        sampled = " (extrapolated)" if duck.result[1] is None else ""
        from_arrays.append(
            {
                "Data": label(name),
                "tagfield": f"{seconds:.3g} s, {us.peak_gib:.1f} GiB",
                "sparse-dot-topn": against(topn, topn.result[0], seconds),
                "DuckDB": against(duck, duck.result[0], seconds, sampled),
            }
        )
    print_table("Top-100 co-occurrence from arrays", from_arrays)
    print_table("`build --only cooccurrence`, store to store", store_to_store)


if __name__ == "__main__":
    main()
