import signal
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import open_store, settings_options, store_argument
from tagfield.config.serve import ServeSettings
from tagfield.core.errors import TagfieldError
lazy from tagfield.web.server import Server


@click.command("serve")
@store_argument
@settings_options(ServeSettings)
def command(path: Path, settings: dict[str, Any]) -> None:
    """Serve a page for tagging photos, and a JSON endpoint, on this computer only."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise TagfieldError(
            "serve needs the `serve` extra; in tagfield's folder, run: pip install '.[serve]'"
        )

    store = open_store(path)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Server(store, ServeSettings.of(**settings)) as server:
        click.echo(server.url)
        store.reporter.note("Open that address in a browser. Ctrl-C stops the server.")
        server.run()
