import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import (
    json_option,
    open_store,
    print_json,
    settings_options,
    store_argument,
)
from tagfield.config.evaluate import ResultsSettings
from tagfield.config.settings import listed
from tagfield.core.errors import SettingsError
lazy from tagfield.evaluation.result import as_csv, as_text
lazy from tagfield.evaluation.tables import Table


@click.command("results")
@store_argument
@click.argument("ids", metavar="[ID]...", type=click.IntRange(1, 2**62), nargs=-1)
@settings_options(ResultsSettings)
@json_option
def command(path: Path, ids: tuple[int, ...], settings: dict[str, Any], as_json: bool) -> None:
    """List past evaluations, show one, or compare several."""
    store, baseline = open_store(path), settings.pop("baseline", None)
    settings |= {"format": "json"} if as_json else {}
    metrics = listed(settings.get("metric", ()))
    if len(ids) == 1 and not baseline:
        click.echo(store.result(ids[0], metric=metrics).render(**settings))
    elif ids and settings.get("by"):
        raise SettingsError("--by breaks down one evaluation; give one id, without --baseline")
    elif ids:
        click.echo(store.compare(*ids, baseline=baseline, metric=metrics).render(**settings))
    else:
        rows = [_row(result.summary, metrics) for result in store.results(metric=metrics)]
        _print_list(rows, settings.get("format", "table"))


def _row(summary: dict[str, Any], metrics: Sequence[str]) -> dict[str, Any]:
    """The best method under the first metric, and its scores."""
    methods, shown = summary["methods"], dict.fromkeys([*metrics, "map"])
    first = next(iter(shown))
    best = max(methods, key=lambda name: methods[name][first], default="")
    return {
        "id": summary["id"],
        "created": time.strftime("%Y-%m-%d %H:%M", time.gmtime(summary["created"])),
        "split": summary["split"],
        "queries": summary["queries"],
        "methods": len(methods),
        "best": best,
        **{metric: round(methods[best][metric], 4) if best else 0 for metric in shown},
        "current": summary["current"],
    }


def _print_list(rows: list[dict[str, Any]], form: str) -> None:
    if form == "json":
        print_json({"evaluations": rows})
    elif not rows:
        click.echo("There is no evaluation yet; `tagfield evaluate` makes one.", err=True)
    elif form == "csv":
        click.echo(as_csv(rows))
    else:
        cells = [[str(cell) for cell in row.values()] for row in rows]
        click.echo(as_text(Table("Evaluations (times in UTC)", list(rows[0]), cells, []), form))
