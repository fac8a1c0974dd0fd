"""Finding the split that a command asks for, and cutting it when there is none.

Hold the build lock, with the tags stage up to date.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, get_args

from tagfield.config.build import KeptSettings, TagSettings
from tagfield.config.influence import InfluenceSettings
from tagfield.config.protocols import ProtocolName, ProtocolSettings
from tagfield.core.arrays import load_arrays
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.splits import Split, find_split, load_split, save_split, split_names
from tagfield.db.stages import finished_stages, last_build_settings
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.cores import k_core
from tagfield.evaluation.protocols import Rules
from tagfield.evaluation.splits import as_when_cut, cut_split
from tagfield.evaluation.testset import TestSet
lazy from tagfield.evaluation.testfiles import exported_queries, manifest_of, table_queries

VALIDATION = "-validation"  # ends the name of a split that is cut from another's training part
TEST_FILE_RULES = {"protocol", "given", "test_tags", "depth", "random_seed"}


def built_corpus(db: Database) -> Corpus:
    """The tag stage's arrays, before the minimums of TagSettings."""
    record = finished_stages(db).get("tags")
    if record is None:
        raise DataError("the store has no tagged photos; add some with crawl or import")
    return load_arrays(Corpus, record.folder)


def obtain_split(db: Database, wanted: dict[str, Any], name: str | None = None) -> Split:
    """`wanted` holds the ProtocolSettings that were given.

    `name` is a stored split, or a protocol, or with a protocol in `wanted` a new split's name.
    Any of them followed by VALIDATION is its validation split.
    """
    names = split_names(db)
    if name in names:
        return _checked(load_split(db, name), wanted)
    if name and name.endswith(VALIDATION):
        return validation_split(db, obtain_split(db, wanted, name.removesuffix(VALIDATION)))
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

    corpus = built_corpus(db)
    rules = _rules(db, corpus, wanted)

    def cut() -> Split:
        core = k_core(corpus, rules["core"]) if "core" in rules else corpus
        return cut_split(db, core.filtered(TagSettings.of(**rules["tags"])), rules)

    return _found_or_cut(db, corpus, rules, name, rules["protocol"], cut)


def file_split(
    db: Database, path: Path, wanted: dict[str, Any], name: str | None, reporter: Reporter
) -> Split:
    """The split that tests on a file's photos, or on an exported split's queries."""
    corpus, manifest = built_corpus(db), manifest_of(path)
    if manifest:
        _check_is_its_training(db, corpus, path, manifest)
    fixed = manifest["rules"] if manifest else {"protocol": "newest"}
    for key, value in wanted.items():
        if fixed.get(key, value) != value or key not in (fixed if manifest else TEST_FILE_RULES):
            flag = key.replace("_", "-")
            raise SettingsError(f"{path} is tested as it is; leave out --{flag}")
    rules = _rules(db, corpus, wanted | fixed)
    stop_tags = rules["tags"]["stop_tag"]
    queries = (
        exported_queries(path)
        if manifest
        else table_queries(db, corpus, path, rules, stop_tags, reporter)
    )
    rules["test"] = hashlib.sha256(json.dumps(queries).encode()).hexdigest()
    if name in split_names(db):
        return _checked(load_split(db, name), {"test": rules["test"]})
    note = "a test file's split"
    split = Split("", rules, {}, None, note, queries, {})
    return _found_or_cut(db, corpus, rules, name, "test", lambda: split)


def _check_is_its_training(
    db: Database, corpus: Corpus, path: Path, manifest: dict[str, Any]
) -> None:
    """Exported queries name no photo, so a store with other photos might hold their answers."""
    if len(corpus.owners) != manifest["photos"]:
        raise DataError(
            f"{path} goes with {manifest['photos']:,} training photos, and the store has "
            f"{len(corpus.owners):,}; import its training data into a store of its own"
        )
    built_with = KeptSettings.of(**last_build_settings(db)).model_dump(mode="json")
    for key, value in InfluenceSettings.of(**manifest["build"]).model_dump(mode="json").items():
        if built_with[key] != value:
            raise DataError(f"{path} goes with {key} = {value}; run build with that setting")


def validation_split(db: Database, split: Split) -> Split:
    """The split's protocol once more, inside its training part."""
    name = split.name + VALIDATION
    if name not in split_names(db):
        tags = finished_stages(db)["tags"].settings
        training = test_set_of(db, built_corpus(db), split, TagSettings.of(**tags)).training
        rules = protocol_rules(split) | {"tags": tags, "within": split.name}
        try:
            inner = cut_split(db, training, rules)
        except DataError:
            raise DataError(
                f"the training part of split {split.name} is too small to cut validation "
                "queries from; add photos, or choose another protocol"
            ) from None
        save_split(db, replace(inner, name=name, inputs=split.inputs))
    return _checked(load_split(db, name), {"within": split.name})


def protocol_rules(split: Split) -> Rules:
    """Those of its settings that would cut such a split from its training part."""
    reusable = ProtocolSettings.model_fields.keys() - {"cut", "core"}
    return {key: value for key, value in split.settings.items() if key in reusable}


def test_set_of(db: Database, corpus: Corpus, split: Split, settings: TagSettings) -> TestSet:
    """The split applied to `built_corpus`. It needs no lock."""
    if within := split.settings.get("within"):
        corpus = test_set_of(db, corpus, load_split(db, within), settings).training
    else:
        corpus = as_when_cut(db, corpus, split)
    if "core" in split.settings:
        corpus = k_core(corpus, split.settings["core"])
    return TestSet(db, split, corpus, settings)


def _rules(db: Database, corpus: Corpus, wanted: dict[str, Any]) -> Rules:
    wanted = {"random_seed": last_build_settings(db).get("random_seed", 0)} | wanted
    tag_settings = finished_stages(db)["tags"].settings
    return ProtocolSettings.of(**wanted).resolved(corpus.dated) | {"tags": tag_settings}


def _found_or_cut(
    db: Database,
    corpus: Corpus,
    rules: Rules,
    name: str | None,
    stem: str,
    cut: Callable[[], Split],
) -> Split:
    inputs = finished_stages(db)["tags"].inputs
    if name or not (name := find_split(db, rules, inputs)):
        names = split_names(db)
        name = name or next(free for n in count(1) if (free := f"{stem}-{n}") not in names)
        last_photo = int(corpus.photo_keys.max())
        save_split(db, replace(cut(), name=name, inputs=inputs, last_photo=last_photo))
    return _checked(load_split(db, name), {})


def _checked(split: Split, wanted: dict[str, Any]) -> Split:
    for setting, value in wanted.items():
        if split.settings.get(setting) != value:
            raise SettingsError(
                f"split {split.name} was cut with {setting} = {split.settings.get(setting)}, and "
                "splits never change; leave that setting out, or choose a new name"
            )
    if not split.queries:
        raise DataError(f"every test photo of split {split.name} has left the store; cut a new one")
    return split
