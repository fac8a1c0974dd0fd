from typing import Any

import click

from tagfield.cli.options import json_option, print_json, settings_options
from tagfield.cli.terminal import TerminalReporter
from tagfield.config.spark import SparkSettings
lazy from tagfield.etl.spark import count_files


@click.command("spark")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--out", metavar="OUT", required=True, help="The folder to write into.")
@json_option
@settings_options(SparkSettings)
def command(inputs: tuple[str, ...], out: str, as_json: bool, settings: dict[str, Any]) -> None:
    """Count tags and co-occurrence on Spark, from files too big for a store.

    An INPUT is a file, folder or pattern of Parquet or YFCC100M, on any path that Spark can reach.
    OUT gets tags.parquet, photo_tags.parquet and cooccurrence.parquet, and nothing is overwritten.
    """
    with TerminalReporter() as reporter:
        summary = count_files(*inputs, out=out, reporter=reporter, **settings)
    if as_json:
        print_json(summary)
    else:
        click.echo(", ".join(f"{count:,} {kind}" for kind, count in summary.items()))
