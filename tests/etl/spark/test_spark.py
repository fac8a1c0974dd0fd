"""Real Spark, with two executor processes on loopback, against the local engine."""

import ipaddress
import json
import os
from pathlib import Path
from urllib.parse import quote_plus

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from plain import random_data

import tagfield
from tagfield.core.arrays import load_arrays
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db.stages import finished_stages
from tagfield.etl.index import build as index
from tagfield.etl.spark import files, parquet, progress, shuffle, store
from tagfield.etl.spark.pairs import Counting
from tagfield.etl.spark.session import missing_software, spark_session

LACK = missing_software()
pytestmark = [pytest.mark.spark, pytest.mark.skipif(bool(LACK), reason=str(LACK))]

CLUSTER = "local-cluster[2,1,1024]"
QUERIES = {
    "tags": "SELECT * FROM tags",
    "cooccurrence": "SELECT * FROM cooccurrence",
    "photo_tags": "SELECT * FROM photo_tags",
}


def test_an_unknown_master_is_named_and_java_ends(cli, tmp_path):
    import psutil

    before = set(psutil.Process().children())
    result = cli("spark", "in", "-o", tmp_path / "out", "--master", "locale", code=2)
    assert "does not know this master" in result.stderr
    assert set(psutil.Process().children()) <= before


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Commands find this session running, and share it."""
    import pyspark

    home = tmp_path_factory.mktemp("spark")  # workers write their logs under SPARK_HOME
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    quick_start = "-XX:TieredStopAtLevel=1"
    properties = {f"spark.{role}.extraJavaOptions": quick_start for role in ("driver", "executor")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(home))
        with spark_session(CLUSTER, properties) as session:
            yield session


@pytest.fixture
def lose_an_executor(monkeypatch, tmp_path):
    """The last task to finish counting kills its executor, and the counts that it holds."""
    victim = tmp_path / "victim"

    class Fatal(Counting):
        def finish(self, blocks):
            import psutil
            from pyspark import TaskContext

            if TaskContext.get().partitionId() < self.parts - 1 or victim.is_symlink():
                return Counting.finish(self, blocks)
            executor = next(up for up in psutil.Process().parents() if up.name() == "java")
            assert "org.apache.spark.executor.CoarseGrainedExecutorBackend" in executor.cmdline()
            victim.symlink_to(str(executor.pid))
            executor.kill()
            os._exit(1)

    for module in (files, store):
        monkeypatch.setattr(module, "Counting", Fatal)
    yield
    assert not Path("/proc", str(victim.readlink())).exists()


def stored_tables(db):
    return {name: db.execute(query).fetchall() for name, query in QUERIES.items()}


def assert_equals_import_then_build(db, out, *paths, rules, **reading):
    tagfield.Store(db).import_files(*paths, **reading)
    tagfield.Store(db).build(only="cooccurrence", **rules)
    expected = stored_tables(db)
    tags, pairs, photos = (pq.read_table(out / f"{name}.parquet").to_pylist() for name in QUERIES)
    assert sorted(tuple(row.values()) for row in tags) == expected["tags"]
    pairs.sort(key=lambda row: (row["tag"], row["rank"]))
    assert [(row["tag"], row["other"], row["count"]) for row in pairs] == expected["cooccurrence"]
    counted = db.execute(
        "SELECT photo_id, photos.user_id, tag FROM photo_tags JOIN photos USING (photo_id) "
        "WHERE source != 'pool'"
    ).fetchall()
    written = [(row["photo_id"], row["user_id"], tag) for row in photos for tag in row["tags"]]
    assert sorted(row[1:] for row in written) == sorted(row[1:] for row in counted)
    assert {row for row in written if row[0]} <= set(counted)
    return {
        "photos": len({row[0] for row in counted}),
        "users": len({row[1] for row in counted}),
        "tags": len(tags),
        "pairs": len(pairs),
    }


@pytest.mark.usefixtures("lose_an_executor")
def test_parquet_gives_what_import_then_build_gives(cluster, cli, db, tmp_path):
    rows = []
    for number, (photo, user, _, tags) in enumerate(random_data(1, 30, 400, 300, 20).photos):
        cells = [", ".join(sorted(tags)[half::2]) for half in (0, 1)]  # a photo on two rows
        rows += [(photo, user, cell.upper(), "import") for cell in cells]
        if number % 9 == 0:
            rows += [(None, f" {user}", f"New York, a:b=c, {cells[0]}", "import")] * 2
            rows += [(f"pooled{number}", user, cells[0], "pool"), (None, None, None, None)]
    table = pa.table(list(zip(*rows, strict=True)), ["ID", "taken.by", "Keywords", "source"])
    table = table.append_column("date", pa.nulls(len(rows), pa.timestamp("ns")))
    folder, out = tmp_path / "photos [1]", tmp_path / "out"
    (folder / "deeper").mkdir(parents=True)
    pq.write_table(table[:301], folder / "a.parquet")
    pq.write_table(table[301:], folder / "deeper" / "b.parquet")
    (stop_list := tmp_path / "stop.txt").write_text("A1\nB1\n")

    flags = ["--min-tags", 3, "--min-users", 3, "--stop-list", stop_list, "--partitions", 4]
    result = cli("spark", folder, "-o", out, "--column", "user_id=taken.by", "--json", *flags)
    rules = {"min_tags": 3, "min_users": 3, "stop_list": stop_list}
    assert json.loads(result.stdout) == assert_equals_import_then_build(
        db, out, folder, rules=rules, column={"user_id": "taken.by"}
    )

    before = sorted(out.rglob("*"))
    assert "already holds tags.parquet" in cli("spark", folder, "-o", out, code=1).stderr
    assert sorted(out.rglob("*")) == before


def yfcc_line(photo, user, tags):
    fields = [photo, user, "", "", "1300000000", "", "A+title", "", ",".join(map(quote_plus, tags))]
    return "\t".join([*fields, "geo%3Alat%3D1", *[""] * 13])


def test_yfcc_gives_what_import_then_build_gives(cluster, cli, db, tmp_path):
    photos = random_data(2).photos
    lines = [yfcc_line(photo, user, [*tags, "Paris, France"]) for photo, user, _, tags in photos]
    plain, packed, out = tmp_path / "yfcc-0", tmp_path / "yfcc-1.bz2", tmp_path / "out"
    plain.write_text("\r\n".join([*lines[:80], "", ""]), encoding="utf-8-sig")
    with pa.output_stream(packed) as stream:
        stream.write("\n".join(lines[70:]).encode())
    (killed := out / "_unfinished-0123abcd").mkdir(parents=True)
    cli("spark", tmp_path / "yfcc-*", "-o", out.as_uri(), "--format", "yfcc100m")
    assert not killed.exists()
    assert_equals_import_then_build(db, out, plain, packed, rules={}, format="yfcc100m")


def test_spark_stores_any_bytes_as_whole_parquet_files(cluster, tmp_path):
    table = pa.table({"bytes": [bytes(range(256)), b"PAR1\n"]})
    tables = [table, table[:0], table[1:]]
    with spark_session(CLUSTER) as session:
        blocks = shuffle.Shuffle.from_driver(session, [[], tables], 2)  # one task writes nothing
        assert parquet.write_parquet(blocks, lambda held: held[0], str(tmp_path / "out")) == 3
    written = sorted((tmp_path / "out").glob("part-*"))
    assert [path.suffix for path in written] == [".parquet"] * 3
    assert list(map(pq.read_table, written)) == tables


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent does not exist"),
        (["short.tsv"], "pass --format yfcc100m"),
        (["short.tsv", "--format", "yfcc100m"], "short.tsv, at the line '1\\tann': the row has 2"),
        (["bad.parquet"], "bad.parquet, row 2: user_id 'b\\x01' holds a control"),
        (["long.parquet"], "photo '7' has 10,001 tags, and the limit is 10,000"),
        (["bad.parquet", "--column", "tags=words"], "no column is headed 'words'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cluster, cli, tmp_path, arguments, message):
    (tmp_path / "short.tsv").write_text("1\tann\n")
    table = pa.table({"user_id": ["ann", "b\1"], "tags": [["sea"], ["sky"]]})
    pq.write_table(table, tmp_path / "bad.parquet")
    long = {"photo_id": ["7"], "user_id": ["ann"], "tags": [list(map(str, range(10_001)))]}
    pq.write_table(pa.table(long), tmp_path / "long.parquet")
    result = cli("spark", tmp_path / arguments[0], *arguments[1:], "-o", tmp_path / "out", code=1)
    assert message in result.stderr.splitlines()[-1]
    assert not (tmp_path / "out").exists()


def test_spark_listens_and_talks_on_loopback_only(cluster):
    import psutil

    cluster.range(2).count()
    java = psutil.Process(cluster.sparkContext._gateway.proc.pid)
    processes = [java, *java.children(recursive=True)]
    sockets = [socket for process in processes for socket in process.net_connections()]
    ends = {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
    assert ends
    assert all(ipaddress.ip_address(end.removeprefix("::ffff:")).is_loopback for end in ends)
    assert cluster.sparkContext.uiWebUrl is None


@pytest.mark.usefixtures("lose_an_executor")
def test_a_build_that_loses_an_executor_equals_a_local_one(cluster, db, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOOKS", 0.2)
    monkeypatch.setattr(shuffle, "PHOTOS_PER_PART", 70)
    monkeypatch.setattr(index, "COMMON_TAG_PHOTOS", 30)
    random_data(3, users=30, photos=400, tags=300, most_tags=20).write(db)
    db.execute(
        "UPDATE photos SET tags = iif(id % 3, upper(tags), tags), item_id = id % 7, taken = -id,"
        " latitude = id / 9.0, longitude = 1"
    )

    def built(reporter=SILENT, **engine):
        rules = {"min_tags": 2, "min_users": 2, "stop_tag": "A1"}
        tagfield.Store(db, reporter).build(only="cooccurrence", force=True, **rules, **engine)
        folder = finished_stages(db)["cooccurrence"].folder
        assert len(load_arrays(index.Index, folder).common) > 10
        arrays = {path.name: np.load(path) for path in folder.glob("*.npy")}
        return stored_tables(db), {name: (a.dtype, a.tolist()) for name, a in arrays.items()}

    shares = set()

    class Listener(Reporter):
        def progress(self, task, done, total=None, detail=""):
            if task == "counting co-occurrence" and total:
                shares.add(done / total)

    assert built(Listener(), engine="spark", master=CLUSTER) == built()
    assert len(shares) > 2
    assert max(shares) == 1
