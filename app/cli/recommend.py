import json
import sys
from pathlib import Path
from typing import Any

import click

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
from tagfield.core.cleaning import clean_tags
from tagfield.core.errors import InputError, SettingsError
from tagfield.core.reporter import Reporter
lazy from tagfield.etl.files.text import text_lines


@click.command("recommend")
@store_argument
@click.argument("tags", metavar="[TAG]...", nargs=-1)
@settings_options(RecommendSettings)
@json_option
def command(path: Path, tags: tuple[str, ...], settings: dict[str, Any], as_json: bool) -> None:
    """Suggest tags for a photo that already has these TAGs, or none."""
    chosen = RecommendSettings.of(**settings)
    answer = chosen.model_dump(include=set(AnswerSettings.model_fields))
    asked = chosen.model_dump(include=set(Query.model_fields), exclude_none=True)
    if chosen.batch and tags:
        raise SettingsError("give tags or --batch, not both")
    store = open_store(path)

    if chosen.batch:
        ids, queries = _read_batch(chosen.batch, asked, store.reporter)
        for identity, suggestions in zip(ids, store.recommend_many(queries, **answer), strict=True):
            line = identity | {"tags": [suggestion.as_json() for suggestion in suggestions]}
            sys.stdout.write(json.dumps(line) + "\n")
        return

    suggestions = next(store.recommend_many([asked | {"tags": tags}], **answer))
    _note_unknowns(store, chosen.user, tags)
    if as_json:
        print_json({"tags": [suggestion.as_json() for suggestion in suggestions]})
        return
    if not suggestions:
        store.reporter.note(f"{chosen.method} has no suggestion for this query.")
    width = max((len(suggestion.tag) for suggestion in suggestions), default=0)
    for tag, score, reasons, label in suggestions:
        spelled = printable(label) if label != tag else ""
        click.echo(f"{tag:<{width}}  {score:<9.4g}  {spelled}".rstrip())
        for reason in reasons:
            click.echo(f"    {printable(reason.text)}")


def _note_unknowns(store: Store, user: str | None, tags: tuple[str, ...]) -> None:
    corpus = store.recommender.data().corpus
    if user and corpus.users.find(user) < 0:
        store.reporter.note(f"The build knows no user {user}, so nothing here is personal.")
    if unknown := [tag for tag in clean_tags(tags) if corpus.tags.find(tag) < 0]:
        store.reporter.note(f"The build has no tag {', '.join(unknown)}; each argument is one tag.")


def _read_batch(
    path: Path, defaults: dict[str, Any], reporter: Reporter
) -> tuple[list[dict[str, Any]], list[Query]]:
    """Each line's `id`, to echo, and its query. Every line is checked before any is answered."""
    ids, queries, ignored = [], [], set()
    for number, line in enumerate(text_lines(path), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            if not isinstance(fields, dict):
                raise ValueError('expected an object such as {"user": "ann", "tags": ["sea"]}')
            known = {k: v for k, v in fields.items() if k in Query.model_fields and v is not None}
            queries.append(Query.of(**defaults | known))
        except (ValueError, RecursionError, SettingsError) as error:
            cause = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise InputError(f"{path}, line {number}: {cause}") from None
        ids.append({"id": fields["id"]} if "id" in fields else {})
        ignored |= fields.keys() - {"id", *Query.model_fields}
    if ignored:
        keys = ", ".join(sorted(ignored))
        reporter.note(f"Ignored the keys {keys}; a query has {', '.join(Query.model_fields)}.")
    return ids, queries
