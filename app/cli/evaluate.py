from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import json_option, open_store, settings_options, store_argument
from tagfield.config.evaluate import DisplaySettings, EvaluateCommandSettings, EvaluateSettings


@click.command("evaluate")
@store_argument
@settings_options(EvaluateCommandSettings)
@json_option
def command(path: Path, settings: dict[str, Any], as_json: bool) -> None:
    """Score methods on held-out photos, and keep the result."""
    only_shown = DisplaySettings.model_fields.keys() - EvaluateSettings.model_fields.keys()
    display = {name: settings.pop(name) for name in only_shown & settings.keys()}
    evaluation = open_store(path).evaluate(**settings)
    click.echo(evaluation.render(**display | ({"format": "json"} if as_json else {})))
