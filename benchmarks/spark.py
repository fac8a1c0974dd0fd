"""`tagfield spark` beside a Spark SQL self-join and the local engine, and what 700M photos need.

python benchmarks/spark.py [SET...], where a set is as in worlds.py. Every time is that of a
whole new process, the start of Java included. The self-join gets the same settings for Java.
"""

import json
import math
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from measure import WORK, command, in_new_process, print_table
from worlds import label, store_path

from tagfield.etl.index.build import TOP
from tagfield.etl.spark.session import spark_session
from tagfield.etl.spark.shuffle import PHOTOS_PER_PART

RAES_PHOTOS = 700_000_000
ORDER = {"tags": ["tag"], "cooccurrence": ["tag", "rank"]}

# Tuned as a practised user would: tags become integers through a broadcast vocabulary, what is
# used twice is cached, the join needs no shuffle, and only half of the pairs are counted.
CACHED = {
    "photo_tags": r"""
        SELECT photo_id, user_id, array_distinct(array_remove(transform(
            filter(split(raw_tags, '\t'),
                   tag -> tag NOT RLIKE r'^\s*[A-Za-z_]\w*:[A-Za-z_]\w*='),
            tag -> regexp_replace(lower(tag), r'[^\p{L}\p{N}\p{M}]', '')), '')) AS tags
        FROM photos WHERE source != 'pool'""",
    "tags": """
        SELECT *, row_number() OVER (ORDER BY photos DESC, tag) AS id FROM (
            SELECT tag, count(*) AS photos, count(DISTINCT user_id) AS users
            FROM photo_tags LATERAL VIEW explode(tags) AS tag GROUP BY tag)""",
    "entries": """
        SELECT /*+ BROADCAST(tags) */ photo, id
        FROM (SELECT photo, explode(tags) AS tag
              FROM (SELECT monotonically_increasing_id() AS photo, tags FROM photo_tags))
        JOIN tags USING (tag) CLUSTER BY photo""",
}
WRITTEN = {
    "photo_tags": "SELECT * FROM photo_tags WHERE size(tags) > 0",
    "tags": "SELECT tag, photos, users FROM tags",
    "cooccurrence": f"""
        WITH half AS (
            SELECT /*+ MERGE(a) */ a.id AS one, b.id AS two, count(*) AS count
            FROM entries a JOIN entries b ON a.photo = b.photo AND a.id < b.id GROUP BY 1, 2),
        pairs AS (SELECT stack(2, one, two, two, one) AS (one, two), count FROM half),
        ranked AS (
            SELECT *, row_number() OVER (PARTITION BY one ORDER BY count DESC, two) AS rank
            FROM pairs)
        SELECT /*+ BROADCAST(a, b) */ a.tag, b.tag AS other, count, rank
        FROM ranked JOIN tags a ON a.id = one JOIN tags b ON b.id = two WHERE rank <= {TOP}""",
}


def self_join(photos, out, properties):
    with spark_session("local[*]", properties) as session:
        session.conf.set(
            "spark.sql.shuffle.partitions", 4 * session.sparkContext.defaultParallelism
        )
        for name in ("adaptive.enabled", "inMemoryColumnarStorage.compressed"):
            session.conf.set(f"spark.sql.{name}", "true")
        session.read.parquet(str(photos)).createTempView("photos")
        for name, query in CACHED.items():
            session.sql(query).cache().createTempView(name)
        for name, query in WRITTEN.items():
            session.sql(query).write.parquet(str(out / f"{name}.parquet"))


def logging_events(folder):
    folder.mkdir()
    events = {"enabled": "true", "dir": folder.as_uri(), "compress": "false"}
    events["rolling.enabled"] = "false"
    return {f"spark.eventLog.{name}": value for name, value in events.items()}


def task_totals(folder):
    """The bytes that all tasks shuffled, and the seconds for which they held a core."""
    (log,) = folder.glob("local-*")
    events = map(json.loads, log.read_text().splitlines())
    tasks = [event["Task Metrics"] for event in events if "Task Metrics" in event]
    shuffled = sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
    return shuffled, sum(task["Executor Run Time"] for task in tasks) / 1000


def ours(photos, out, *flags):
    properties = logging_events(out)
    flags += tuple(f"--conf={name}={value}" for name, value in properties.items())
    cost = command("spark", photos, "-o", out, "--json", *flags)
    return cost.seconds, json.loads(cost.result)["photos"], *task_totals(out)


def tables(out):
    return [
        pq.read_table(out / f"{name}.parquet").sort_by([(key, "ascending") for key in keys]).columns
        for name, keys in ORDER.items()
    ]


def compare(name, folder):
    store, photos = folder / "store.db", folder / "export" / "photos.parquet"
    shutil.copy(store_path(name), store)
    command("export", store, photos.parent, "--format", "parquet")
    build = ("build", store, "--only", "cooccurrence", "--force", "--reset")
    command(*build)  # compiles the kernels

    seconds, count, shuffled, busy = ours(photos, folder / "ours")
    sql = in_new_process(self_join, photos, folder / "sql", logging_events(folder / "sql"))
    sql_shuffled, sql_busy = task_totals(folder / "sql")
    # The self-join's cleaning lacks NFC, which only real tags need.
    is_same = tables(folder / "ours") == tables(folder / "sql")
    if not is_same and label(name).startswith("simulated"):
        raise SystemExit(f"the self-join and tagfield disagree on {name}")
    runs = [
        ("`tagfield spark`", seconds, busy, shuffled / 1e6),
        ("Spark SQL self-join", sql.seconds, sql_busy, sql_shuffled / 1e6),
        ("`build --engine spark`", command(*build, "--engine", "spark").seconds, None, None),
        ("`build`, the local engine", command(*build).seconds, None, None),
    ]
    print_table(
        f"Tags and co-occurrence of {count:,} tagged photos ({label(name)})",
        [
            {"Run": run, "Seconds": wall, "Against the first": f"{wall / seconds:.2f}×"}
            | {"Seconds in tasks": in_tasks, "Shuffled, MB": megabytes}
            for run, wall, in_tasks, megabytes in runs
        ],
    )

    # Small blocks repeat more tag names. Cut this set until its blocks are as small as Rae's.
    parts = math.ceil(RAES_PHOTOS / PHOTOS_PER_PART * math.sqrt(count / RAES_PHOTOS))
    _, _, fine_shuffled, fine_busy = ours(photos, folder / "fine", "--partitions", parts)
    if tables(folder / "fine") != tables(folder / "ours"):
        raise SystemExit(f"{parts} partitions gave other tables on {name}")
    written = sum(path.stat().st_size for path in folder.glob("ours/*/*.parquet"))
    scale = RAES_PHOTOS / count
    print_table(
        f"An estimate for {RAES_PHOTOS:,} tagged photos, scaled in proportion from the runs above",
        [
            {
                "Scaled from": source,
                "Measured shuffle, bytes a photo": round(size / count),
                "Shuffle, GB": round(size * scale / 1e9),
                "Output, GB": round(written * scale / 1e9),
                "Core-hours": in_tasks * scale / 3600,
            }
            for source, size, in_tasks in [
                ("the default partitions (low)", shuffled, busy),
                (f"{parts} partitions (high)", fine_shuffled, fine_busy),
            ]
        ],
    )


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or ["0.05"]:
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            compare(name, Path(folder).resolve())


if __name__ == "__main__":
    main()
