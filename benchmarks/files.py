"""Import and export in each format, and the DataFrame and graph calls, beside pandas.

python benchmarks/files.py [--photos 10000 1000000] [--only csv]

Set TAGFIELD_EARLIER to the python of an earlier release to time it on Flickr's export too.
"""

import argparse
import gzip
import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from urllib.parse import quote_plus

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from measure import WORK, command, in_new_process, print_table, process

import tagfield
from tagfield.db.database import Database
from tagfield.db.tables import read_table
from tagfield.etl.files.writers import write_csv
from tagfield.simulator.world import WorldSettings, write_world

EARLIER = os.environ.get("TAGFIELD_EARLIER")
PAPER_PHOTOS = 23_715_143
LARGEST_ACCOUNT = 50_000
DATE_SPELLINGS = {
    "ISO": "%Y-%m-%d %H:%M:%S",
    "EXIF": "%Y:%m:%d %H:%M:%S",
    "US": "%m/%d/%Y %I:%M:%S %p",
    "JavaScript": "%a %b %d %Y %H:%M:%S GMT+0200",
}


def photo_batches(store):
    """The world's photos as a user's file has them, with ids in random order."""
    with Database(store) as db:
        for batch in read_table(db, "photos"):
            ids = batch["id"].to_numpy() * 2_654_435_761 % 10_000_000_019
            yield pa.table(
                {
                    "photo_id": pa.array(ids).cast(pa.string()),
                    **{name: batch[name] for name in ("user_id", "uploaded", "title")},
                    "tags": pc.replace_substring(batch["tags"], "\t", " "),
                }
            )


def write_gzip(path, batches):
    write_csv(plain := path.with_suffix(""), batches)
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as packed:
        shutil.copyfileobj(source, packed)


def write_without_ids(path, batches):
    write_csv(path, (batch.drop_columns("photo_id") for batch in batches))


def write_one_tag_a_row(path, batches):
    def unfolded(batch):
        lists = pc.split_pattern(batch["tags"].combine_chunks(), " ")
        rows = batch.drop_columns(["tags", "title"]).take(pc.list_parent_indices(lists))
        return rows.append_column("tag", lists.flatten())

    write_csv(path, map(unfolded, batches))


def write_json_lines(path, batches):
    with path.open("w") as file:
        for batch in batches:
            for row in batch.to_pylist():
                print(json.dumps(row | {"tags": row["tags"].split()}), file=file)


def write_json_array(path, batches):
    with path.open("w") as file:
        rows = (json.dumps(row) for batch in batches for row in batch.to_pylist())
        file.writelines(f"{',' if at else '['}{row}" for at, row in enumerate(rows))
        file.write("]")


def write_python_lists(path, batches):
    def listed(batch):
        lists = [repr(tags.split()) for tags in batch["tags"].to_pylist()]
        return batch.drop_columns("tags").append_column("tags", pa.array(lists))

    write_csv(path, map(listed, batches))


def write_dates(spelling, path, batches):
    def spelled(batch):
        dates = pc.strftime(batch["uploaded"].cast(pa.timestamp("s")), spelling)
        return batch.drop_columns("uploaded").append_column("uploaded", dates)

    write_csv(path, map(spelled, batches))


def write_parquet(path, batches):
    pq.write_table(pa.concat_tables(batches), path)


def write_yfcc(path, batches):
    with path.open("w") as file:
        for batch in batches:
            for row in batch.to_pylist():
                cells = ["http://www.flickr.com/x"] * 23
                cells[0], cells[1], cells[4] = row["photo_id"], row["user_id"], row["uploaded"]
                cells[6], cells[9] = quote_plus(row["title"]), ""
                cells[8] = ",".join(map(quote_plus, row["tags"].split()))
                cells[3], cells[7], cells[22] = "2010-03-14 12:00:00.0", "", "0"
                cells[10:13] = "-68.21", "44.35", "16"
                cells[16] = "http://creativecommons.org/licenses/by/2.0/"
                print(*cells, sep="\t", file=file)


def write_hetrec(path, batches):
    photos = pa.concat_tables(batches)
    lists = pc.split_pattern(photos["tags"].combine_chunks(), " ")
    tags, rows = lists.flatten().dictionary_encode(), pc.list_parent_indices(lists)
    files = {
        "tags.dat": {"tagID": np.arange(len(tags.dictionary)), "tagValue": tags.dictionary},
        "user_taggedartists-timestamps.dat": {
            "userID": photos["user_id"].take(rows),
            "artistID": rows,
            "tagID": tags.indices,
            "timestamp": pc.multiply(photos["uploaded"], 1000).take(rows),
        },
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, columns in files.items():
            archive.writestr(name, pa.table(columns).to_pandas().to_csv(sep="\t", index=False))


def write_flickr_export(path, batches):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("account_profile.json", json.dumps({"nsid": "1@N00"}))
        for row in next(batches)[:LARGEST_ACCOUNT].to_pylist():
            photo = {"id": row["photo_id"], "name": row["title"], "privacy": "public"}
            photo |= {"tags": [{"tag": tag} for tag in row["tags"].split()]}
            photo |= dict.fromkeys(("date_imported", "date_taken"), "2010-03-14 12:00:00")
            photo |= {"geo": [{"latitude": "44350000", "longitude": "-68210000"}], "groups": []}
            archive.writestr(f"photo_{row['photo_id']}.json", json.dumps(photo))


FORMATS = {
    "csv": ("photos.csv", write_csv, []),
    "csv.gz": ("packed.csv.gz", write_gzip, []),
    "csv, no ids": ("bare.csv", write_without_ids, []),
    "csv, one tag a row": ("long.csv", write_one_tag_a_row, []),
    "csv, Python lists": ("lists.csv", write_python_lists, []),
    **{
        f"csv, {name} dates": ("dates.csv", partial(write_dates, spelling), [])
        for name, spelling in DATE_SPELLINGS.items()
    },
    "json array": ("photos.json", write_json_array, []),
    "jsonl": ("photos.jsonl", write_json_lines, []),
    "parquet": ("photos.parquet", write_parquet, []),
    "yfcc100m": ("yfcc", write_yfcc, ["--format", "yfcc100m"]),
    "hetrec": ("hetrec.zip", write_hetrec, []),
    "flickr-export": ("account.zip", write_flickr_export, []),
}


def make_world(store, photos):
    with Database(store, create=True) as db:
        write_world(db, WorldSettings.paper_scale(photos / PAPER_PHOTOS))


def make_file(name, store, path):
    FORMATS[name][1](path, photo_batches(store))


# The same table and indexes, with no checking, merging or syncing to disk.
PANDAS_IMPORT = """
import sqlite3, sys
import pandas as pd

with sqlite3.connect(sys.argv[2]) as connection:
    connection.execute("PRAGMA synchronous = OFF")
    for chunk in pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False, chunksize=200_000):
        chunk.to_sql("photos", connection, if_exists="append", index=False)
    connection.execute("CREATE UNIQUE INDEX by_id ON photos (photo_id)")
    connection.execute("CREATE INDEX by_user ON photos (user_id)")
"""


def pandas_table(store, name):
    import pandas as pd

    return len(pd.read_sql(f"SELECT * FROM {name}", sqlite3.connect(store)))


def pandas_export(store, folder):
    """The collected tables, without clean tags or a set order."""
    import pandas as pd

    for name in ("photos", "contacts", "users", "groups", "memberships", "pools"):
        chunks = pd.read_sql(f"SELECT * FROM {name}", sqlite3.connect(store), chunksize=200_000)
        for chunk in chunks:
            chunk.to_csv(folder / f"pandas-{name}.csv", mode="a", index=False)


def our_table(store, name):
    return len(tagfield.open(store).table(name))


def our_graph(store):
    return tagfield.open(store).graph().number_of_edges()


def row(work, cost, count, peer=None):
    return {
        "work": work,
        "seconds": cost.seconds,
        "a second": round(count / cost.seconds),
        "peak GiB": cost.peak_gib,
        "pandas seconds": peer and peer.seconds,
    }


def import_rows(folder, world, photos, formats):
    for name in formats:
        file, _, flags = FORMATS[name]
        path, store = folder / file, folder / "imported.db"
        in_new_process(make_file, name, world, path)
        load = partial(command, "import", store, path, "--json", *flags)
        has_peer = name == "csv" or name.endswith("dates")
        peer = process("-c", PANDAS_IMPORT, path, folder / "peer.db") if has_peer else None
        cost = load()
        added = json.loads(cost.result)["tables"]["photos"]["added"]
        yield row(f"import {name}", cost, added, peer)
        if EARLIER and name == "flickr-export":
            earlier = command("import", folder / "peer.db", path, python=EARLIER)
            yield row(f"import {name}, earlier release", earlier, added)
        if name == "csv":
            yield row("import csv again", load(), photos)
        for spent in (path, store, folder / "peer.db"):
            spent.unlink(missing_ok=True)


def export_rows(folder, world, photos):
    peer = in_new_process(pandas_export, world, folder)
    for flags in (["csv"], ["parquet"], ["csv", "--pseudonymous"]):
        cost = command("export", world, folder / "out", "--format", *flags)
        yield row(f"export {' '.join(flags)}", cost, photos, peer if flags == ["csv"] else None)
        shutil.rmtree(folder / "out")
    command("build", world, "--only", "cooccurrence")
    for name in ("photos", "contacts", "cooccurrence"):
        cost = in_new_process(our_table, world, name)
        yield row(f"table({name!r})", cost, cost.result, in_new_process(pandas_table, world, name))
    graph = in_new_process(our_graph, world)
    yield row("graph()", graph, graph.result)
    cost = command("export", world, folder / "out", "--format", "graphml")
    yield row("export graphml", cost, graph.result)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--only", choices=[*FORMATS, "export"], action="append")
    options = parser.parse_args()
    wanted = options.only or [*FORMATS, "export"]
    WORK.mkdir(parents=True, exist_ok=True)
    for photos in options.photos:
        with tempfile.TemporaryDirectory(dir=WORK) as name:
            folder, world = Path(name), Path(name, "world.db")
            in_new_process(make_world, world, photos)
            rows = list(import_rows(folder, world, photos, [f for f in FORMATS if f in wanted]))
            rows += export_rows(folder, world, photos) if "export" in wanted else []
        print_table(
            f"Files: {photos:,} simulated photos (commands and pandas' import include start-up)",
            rows,
        )


if __name__ == "__main__":
    main()
