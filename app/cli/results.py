import time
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
from tagfield.core.errors import SettingsError


@click.command("results")
@store_argument
@click.argument("ids", metavar="[ID]...", type=click.IntRange(1, 2**62), nargs=-1)
@settings_options(ResultsSettings)
@json_option
def command(path: Path, ids: tuple[int, ...], settings: dict[str, Any], as_json: bool) -> None:
    """List past evaluations, show one, or compare several."""
    from tagfield.pipeline.results import past_evaluation

    store, baseline = open_store(path), settings.pop("baseline", None)
    settings |= {"format": "json"} if as_json else {}
    if len(ids) == 1 and not baseline:
        click.echo(past_evaluation(store.db, ids[0]).render(**settings))
    elif ids and settings.get("by"):
        raise SettingsError("--by breaks down one evaluation; give one id, without --baseline")
    elif ids:
        click.echo(store.compare(*ids, baseline=baseline).render(**settings))
    else:
        _print_list(
            [_row(result.summary) for result in store.results()], settings.get("format", "table")
        )


def _row(summary: dict[str, Any]) -> dict[str, Any]:
    maps = {name: scores["map"] for name, scores in summary["methods"].items()}
    best = max(maps, key=maps.__getitem__, default="")
    return {
        "id": summary["id"],
        "created": time.strftime("%Y-%m-%d %H:%M", time.gmtime(summary["created"])),
        "split": summary["split"],
        "queries": summary["queries"],
        "methods": len(maps),
        "best": best,
        "map": round(maps.get(best, 0), 4),
    }


def _print_list(rows: list[dict[str, Any]], form: str) -> None:
    from tagfield.evaluation.result import as_csv, as_text
    from tagfield.evaluation.tables import Table

    if form == "json":
        print_json({"evaluations": rows})
    elif not rows:
        click.echo("There is no evaluation yet; `tagfield evaluate` makes one.", err=True)
    elif form == "csv":
        click.echo(as_csv(rows))
    else:
        cells = [[str(cell) for cell in row.values()] for row in rows]
        click.echo(as_text(Table("Evaluations (times in UTC)", list(rows[0]), cells, []), form))
