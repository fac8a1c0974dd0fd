from pathlib import Path
from typing import Any

import click

from tagfield.api.experiment import experiment
from tagfield.cli.options import json_option, settings_options
from tagfield.cli.terminal import TerminalReporter
from tagfield.config.experiment import ExperimentSettings


@click.command("experiment")
@click.argument("file", type=click.Path(path_type=Path))
@settings_options(ExperimentSettings)
@json_option
def command(file: Path, settings: dict[str, Any], as_json: bool) -> None:
    """Run or resume the evaluations that a TOML file names, and print their tables."""
    display = {"format": settings.pop("format")} if "format" in settings else {}
    with TerminalReporter() as reporter:
        result = experiment(file, reporter=reporter, **settings)
    click.echo(result.render(**display | ({"format": "json"} if as_json else {})))
