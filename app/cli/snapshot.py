from pathlib import Path

import click

from tagfield.cli.options import open_store, store_argument
from tagfield.cli.signals import treat_sigterm_as_ctrl_c


@click.command("snapshot")
@store_argument
@click.argument("out", type=click.Path(path_type=Path))
def command(path: Path, out: Path) -> None:
    """Copy a store into one new file, even during a crawl.

    The copy is a whole store, and `build` restores its index. A later `forget` does not reach it.
    """
    treat_sigterm_as_ctrl_c()  # which removes the unfinished copy
    store = open_store(path)
    store.snapshot(out)
    store.reporter.note(f"Copied {path} to {out} ({out.stat().st_size / 1e6:,.1f} MB).")
