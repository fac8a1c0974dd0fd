from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import open_store, settings_options, store_argument
from tagfield.config.report import ReportSettings


@click.command("report")
@store_argument
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
    default="report.html",
    show_default=True,
    help="Where to write the page.",
)
@settings_options(ReportSettings)
def command(path: Path, output: Path, settings: dict[str, Any]) -> None:
    """Write one HTML page about the data, the influential users and the results."""
    click.echo(open_store(path).report(output, **settings))
