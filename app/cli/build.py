from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import open_store, settings_options, store_argument
from tagfield.config.build import BuildSettings


@click.command("build")
@store_argument
@settings_options(BuildSettings)
def command(path: Path, settings: dict[str, Any]) -> None:
    """Build tags, co-occurrence, influence, a split and the ranker.

    A stage whose inputs have not changed is skipped. A setting that you leave out keeps its value
    from the last build.
    """
    open_store(path).build(**settings)
