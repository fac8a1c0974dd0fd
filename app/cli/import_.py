from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import (
    json_option,
    open_store,
    print_json,
    settings_options,
    store_argument,
)
from tagfield.config.files import ImportSettings
from tagfield.core.errors import StoreError
lazy from tagfield.db.importing import remove_if_unused


@click.command("import")
@store_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@json_option
@settings_options(ImportSettings)
def command(path: Path, files: tuple[str, ...], as_json: bool, settings: dict[str, Any]) -> None:
    """Add photos, contacts, memberships or pools from files, all or nothing.

    A FILE is CSV, TSV, JSON, Parquet, a workbook, a bookmark export or a graph, compressed or
    not, or a folder or zip of them. Photos need only an owner and tags. STORE is made if it does
    not exist.
    """
    is_new = not path.exists()
    store = open_store(path, create=True)
    try:
        summary = store.import_files(*files, **settings)
    except BaseException:
        if is_new:
            with suppress(StoreError, OSError):
                remove_if_unused(store.db)
        raise
    if as_json:
        print_json(summary.as_json())
    else:
        click.echo(str(summary))
