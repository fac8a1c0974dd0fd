"""Finding the split that a command asks for, and cutting it when there is none."""

from dataclasses import replace
from itertools import count
from typing import Any, get_args

from tagfield.config.build import TagSettings
from tagfield.config.protocols import ProtocolName, ProtocolSettings
from tagfield.core.arrays import load_arrays
from tagfield.core.errors import DataError, SettingsError
from tagfield.db.database import Database
from tagfield.db.splits import Split, find_split, load_split, save_split, split_names
from tagfield.db.stages import finished_stages, last_build_settings
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.splits import cut_split


def built_corpus(db: Database) -> Corpus:
    """The tag stage's arrays, before the minimums of TagSettings."""
    record = finished_stages(db).get("tags")
    if record is None:
        raise DataError("the store has no tagged photos; add some with crawl or import")
    return load_arrays(Corpus, record.folder)


def obtain_split(db: Database, wanted: dict[str, Any], name: str | None = None) -> Split:
    """`wanted` holds the ProtocolSettings that were given. Hold the build lock.

    `name` is a stored split, or a protocol, or with a protocol in `wanted` a new split's name.
    """
    names = split_names(db)
    if name in names:
        return _checked(load_split(db, name), wanted)
    if name in get_args(ProtocolName):
        if wanted.get("protocol", name) != name:
            raise SettingsError(
                f"--split {name} and --protocol {wanted['protocol']} are two protocols; give one"
            )
        name, wanted = None, wanted | {"protocol": name}
    if name and "protocol" not in wanted:
        raise DataError(
            f"there is no split {name!r} (stored: {', '.join(names) or 'none'}); name one of "
            "those or a protocol, or cut it with `evaluate --protocol P --split NAME`"
        )

    corpus, tags = built_corpus(db), finished_stages(db)["tags"]
    wanted = {"random_seed": last_build_settings(db).get("random_seed", 0)} | wanted
    rules = ProtocolSettings.of(**wanted).resolved(corpus.dated) | {"tags": tags.settings}
    if not name and (same := find_split(db, rules, tags.inputs)):
        return load_split(db, same)
    split = cut_split(db, corpus.filtered(TagSettings.of(**tags.settings)), rules)
    numbered = (f"{rules['protocol']}-{number}" for number in count(1))
    name = name or next(free for free in numbered if free not in names)
    split = replace(split, name=name, inputs=tags.inputs)
    save_split(db, split)
    return split


def _checked(split: Split, wanted: dict[str, Any]) -> Split:
    for setting, value in wanted.items():
        if split.settings.get(setting) != value:
            raise SettingsError(
                f"split {split.name} was cut with {setting} = {split.settings.get(setting)}, and "
                "splits never change; leave that setting out, or choose a new name"
            )
    if not split.queries:
        raise DataError(f"every user of split {split.name} has been forgotten; cut a new one")
    return split
