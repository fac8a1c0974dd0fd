from pathlib import Path

import click

from tagfield.cli.terminal import TerminalReporter
lazy from tagfield.api.demo import run_demo


@click.command("demo")
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default="tagfield-demo")
def command(folder: Path) -> None:
    """Crawl a simulated Flickr, then build, evaluate and report."""
    with TerminalReporter() as reporter:
        run_demo(folder, reporter, click.echo)
