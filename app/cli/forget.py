from pathlib import Path

import click

from tagfield.cli.options import json_option, open_store, print_json, store_argument
from tagfield.cli.signals import treat_sigterm_as_ctrl_c


@click.command("forget")
@store_argument
@click.argument("user")
@json_option
def command(path: Path, user: str, as_json: bool) -> None:
    """Remove a user for good, by id or screen name.

    No later crawl or import brings them back. It works during a crawl, and builds again without
    them. If it is cut short, run it again.
    """
    treat_sigterm_as_ctrl_c()  # which still deletes the old index
    store = open_store(path)
    lost = store.forget(user)
    if as_json:
        print_json(lost)
    elif not lost:
        click.echo("Finished an interrupted forget. No stored user has that name now.")
    elif removed := [f"{table} {rows:,}" for table, rows in lost.items() if rows]:
        click.echo(f"Forgotten. Rows removed: {', '.join(reversed(removed))}.")
    else:
        click.echo("The store has no rows of that id. No crawl or import will add any.")
    store.reporter.note("Snapshots, exports, reports and simulated copies are yours to delete.")
