"""This command does without `options`, whose pydantic takes longer to load than it does to run."""

import json
from pathlib import Path

import click

import tagfield
from tagfield.api.status import status_lines
from tagfield.cli.terminal import TerminalReporter, printable


@click.command("status")
@click.argument("path", metavar="STORE", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(path: Path, as_json: bool) -> None:
    """Show a store's size, and its crawl, build and schedule."""
    with TerminalReporter() as reporter, tagfield.open(path, reporter=reporter) as store:
        status = store.status()
    click.echo(json.dumps(status) if as_json else printable("\n".join(status_lines(status))))
