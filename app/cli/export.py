from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import open_store, settings_options, store_argument
from tagfield.config.export import ExportSettings


@click.command("export")
@store_argument
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@settings_options(ExportSettings)
def command(path: Path, folder: Path, settings: dict[str, Any]) -> None:
    """Write the tables, the contact graph or a split into DIR, with a data sheet."""
    for file in open_store(path).export(folder, **settings):
        click.echo(file)
