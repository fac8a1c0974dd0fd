from pathlib import Path

import click

from tagfield.cli.options import json_option, open_store, print_json, store_argument
from tagfield.cli.terminal import printable


@click.command("status")
@store_argument
@json_option
def command(path: Path, as_json: bool) -> None:
    """Show a store's size, and its crawl, build and schedule."""
    from tagfield.status import status_lines

    status = open_store(path).status()
    if as_json:
        print_json(status)
    else:
        click.echo(printable("\n".join(status_lines(status))))
