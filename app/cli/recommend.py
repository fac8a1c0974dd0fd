import json
import sys
from collections.abc import Iterable
from itertools import batched
from pathlib import Path
from typing import Any
lazy import csv

import click
lazy import pyarrow as pa

from tagfield.api.store import Store
from tagfield.cli.options import (
    json_option,
    open_store,
    print_json,
    settings_options,
    store_argument,
)
from tagfield.cli.terminal import printable
from tagfield.config.recommend import AnswerSettings, Query, RecommendSettings
from tagfield.core.errors import InputError, SettingsError
from tagfield.core.reporter import Reporter
lazy from tagfield.api.recommending import Suggestion
lazy from tagfield.api.untagged import PhotoSuggestions
lazy from tagfield.etl.files.spreadsheets import guard_formulas
lazy from tagfield.etl.files.text import text_lines

CSV_ROWS_PER_WRITE = 5000


@click.command("recommend")
@store_argument
@click.argument("tags", metavar="[TAG]...", nargs=-1)
@settings_options(RecommendSettings)
@json_option
def command(path: Path, tags: tuple[str, ...], settings: dict[str, Any], as_json: bool) -> None:
    """Suggest tags for a photo that already has these TAGs, or none."""
    chosen = RecommendSettings.of(**settings)
    answer = chosen.model_dump(include=set(AnswerSettings.model_fields))
    asked = chosen.model_dump(include=set(Query.model_fields) - {"history"}, exclude_none=True)
    if chosen.batch and tags:
        raise SettingsError("give tags or --batch, not both")
    if chosen.untagged and (tags or chosen.batch or chosen.history or asked.keys() - {"user"}):
        raise SettingsError("--untagged takes each photo's fields from the store; give only --user")
    store = open_store(path)
    if chosen.history:
        asked["history"] = [photo for _, photo in _read(chosen.history, {}, store.reporter)]

    if chosen.untagged:
        photos = store.recommend_untagged(**asked, **answer)
        if as_json:
            _print_lines(({"id": p.photo_id, "user": p.user_id}, p.suggestions) for p in photos)
        else:
            _print_csv(photos, chosen.explain)
    elif chosen.batch:
        lines = _read(chosen.batch, asked, store.reporter)
        answers = store.recommend_many((query for _, query in lines), **answer)
        _print_lines(zip((identity for identity, _ in lines), answers, strict=True))
    else:
        query = Query.of(**asked, tags=tags)
        (suggestions,) = store.recommend_many([query], **answer)
        _note_unknowns(store, query)
        if as_json:
            print_json(_as_json(suggestions))
        elif suggestions:
            _print_table(suggestions)
        else:
            store.reporter.note(f"{chosen.method} has no suggestion for this query.")


def _as_json(suggestions: list[Suggestion]) -> dict[str, Any]:
    return {"tags": [suggestion.as_json() for suggestion in suggestions]}


def _print_lines(answers: Iterable[tuple[dict[str, Any], list[Suggestion]]]) -> None:
    for identity, suggestions in answers:
        sys.stdout.write(json.dumps(identity | _as_json(suggestions)) + "\n")


def _print_table(suggestions: list[Suggestion]) -> None:
    width = max(len(suggestion.tag) for suggestion in suggestions)
    for tag, score, reasons, label in suggestions:
        spelled = printable(label) if label != tag else ""
        click.echo(f"{tag:<{width}}  {score:<9.4g}  {spelled}".rstrip())
        for reason in reasons:
            click.echo(f"    {printable(reason.text)}")


def _print_csv(photos: Iterable[PhotoSuggestions], explain: bool) -> None:
    """A row for each suggestion."""
    header = ["photo_id", "user_id", "rank", "tag", "label", "score", *["reasons"] * explain]
    rows = (
        (photo_id, user_id, rank, tag, label, score, "; ".join(reason.text for reason in reasons))
        for photo_id, user_id, suggestions in photos
        for rank, (tag, score, reasons, label) in enumerate(suggestions, 1)
    )
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    for part in batched(rows, CSV_ROWS_PER_WRITE, strict=False):
        columns = (
            guard_formulas(pa.array(cells)).to_pylist() if isinstance(cells[0], str) else cells
            for cells in [*zip(*part, strict=True)][: len(header)]
        )
        writer.writerows(zip(*columns, strict=True))


def _note_unknowns(store: Store, query: Query) -> None:
    batch = store.recommender.batch([query])
    own = batch.uploads[0]
    if query.user and batch.users[0] < 0 and not own:
        store.reporter.note(f"The build knows no user {query.user}, so nothing here is personal.")
    if unknown := [tag for tag in batch.tags.new if not own or own.tags.find(tag) < 0]:
        store.reporter.note(f"The build has no tag {', '.join(unknown)}; each argument is one tag.")
    if query.item and batch.items[0] < 0:
        store.reporter.note(f"The build has no item {query.item}.")


def _read(
    path: Path, defaults: dict[str, Any], reporter: Reporter
) -> list[tuple[dict[str, Any], Query]]:
    """Each line's `id`, to echo, and its query. Every line is checked before any is answered."""
    lines, ignored, keys = [], set(), Query.model_fields.keys()
    for number, line in enumerate(text_lines(path), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            if not isinstance(fields, dict):
                raise ValueError('expected an object such as {"user": "ann", "tags": ["sea"]}')
            known = {k: v for k, v in fields.items() if k in keys and v is not None}
            query = Query.of(**defaults | known)
        except (ValueError, RecursionError, SettingsError) as error:
            cause = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise InputError(f"{path}, line {number}: {cause}") from None
        lines.append(({"id": fields["id"]} if "id" in fields else {}, query))
        ignored |= fields.keys() - keys
    if ignored := ignored - {"id"}:
        reporter.note(
            f"Ignored the keys {', '.join(sorted(ignored))}; a query has {', '.join(keys)}."
        )
    return lines
