import signal
from pathlib import Path

import click

from tagfield.cli.options import open_store, store_argument


@click.command("snapshot")
@store_argument
@click.argument("out", type=click.Path(path_type=Path))
def command(path: Path, out: Path) -> None:
    """Copy a store into one new file, even during a crawl.

    The copy is a whole store, and `build` restores its index. A later `forget` does not reach it.
    """
    # SIGTERM then unwinds as Ctrl-C does, which removes the unfinished copy.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        store = open_store(path)
        store.snapshot(out)
    finally:
        signal.signal(signal.SIGTERM, previous)
    store.reporter.note(f"Copied {path} to {out} ({out.stat().st_size / 1e6:,.1f} MB).")
