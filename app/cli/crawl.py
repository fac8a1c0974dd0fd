from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import open_store, settings_options, store_argument
from tagfield.cli.signals import treat_sigterm_as_ctrl_c
from tagfield.config.crawl import CrawlSettings
from tagfield.core.errors import SettingsError
from tagfield.core.wording import counted
from tagfield.crawler.credentials import CrawlError, credentials_from_environment
lazy from tagfield.crawler.remembered import HOW_TO_START


@click.command("crawl")
@store_argument
@settings_options(CrawlSettings)
def command(path: Path, settings: dict[str, Any]) -> None:
    """Crawl Flickr into STORE: contacts, photos and groups from seed users, or a search.

    The key and its secret come from FLICKR_API_KEY and FLICKR_API_SECRET. Stop at any time: the
    same command goes on. The store remembers its seeds, searches, hops, dates and caps.
    """
    credentials_from_environment()
    if not CrawlSettings.of(**settings).has_start and not path.exists():
        raise SettingsError(f"there is no store at {path}; {HOW_TO_START}")
    treat_sigterm_as_ctrl_c()
    try:
        summary = open_store(path, create=True).crawl(**settings)
    except KeyboardInterrupt:
        click.echo("Stopped, and all is saved. Run the same command to go on.", err=True)
        raise SystemExit(1) from None
    click.echo(summary, err=True)
    if summary.set_aside:
        raise CrawlError(
            f"set aside {counted(summary.set_aside, 'failing request')}; "
            "`tagfield status` gives the causes, and the next run tries again"
        )
