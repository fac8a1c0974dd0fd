import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tagfield
from tagfield.cli.options import (
    json_option,
    open_store,
    print_json,
    settings_options,
    store_argument,
)
from tagfield.cli.terminal import TerminalReporter
from tagfield.config.files import ImportSettings
from tagfield.core.errors import StoreError

if TYPE_CHECKING:
    from tagfield.etl.importing import ImportSummary


@click.command("import")
@store_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@json_option
@settings_options(ImportSettings)
def command(path: Path, files: tuple[str, ...], as_json: bool, settings: dict[str, Any]) -> None:
    """Add photos, contacts, memberships or pools from files, all or nothing.

    A FILE is CSV, TSV, JSON Lines or Parquet, compressed or not, or a folder or zip of them.
    Photos need only an owner and tags. STORE is made if it does not exist.
    """
    summary = None if path.exists() else _into_new_store(path.resolve(), files, settings)
    summary = summary or open_store(path, create=True).import_files(*files, **settings)
    if as_json:
        print_json(summary.as_json())
    else:
        click.echo(str(summary))


def _into_new_store(
    path: Path, files: tuple[str, ...], settings: dict[str, Any]
) -> ImportSummary | None:
    """Fill the store under another name, so that a failure leaves none.

    None means that another process made the store meanwhile, and nothing was imported.
    """
    try:
        workshop = tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent)
    except OSError as error:
        raise StoreError(f"cannot make {path}: {error.strerror}; check its folder") from None
    with workshop as folder, TerminalReporter() as reporter:
        draft = Path(folder, path.name)
        with tagfield.open(draft, create=True, reporter=reporter) as store:
            summary = store.import_files(*files, **settings)
        if path.exists():
            return None
        for suffix in ("-wal", "-shm"):  # SQLite would replay a deleted store's log into this one
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        draft.rename(path)
    return summary
