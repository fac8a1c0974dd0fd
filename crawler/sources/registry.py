"""Every source. A crawl makes one of each."""

from typing import Any

from tagfield.crawler.sources.people import Contacts, Groups
from tagfield.crawler.sources.photos import Photostream, Pool
from tagfield.crawler.sources.search import Search
from tagfield.crawler.sources.source import Source

SOURCES: tuple[type[Source[Any]], ...] = (Photostream, Contacts, Groups, Pool, Search)
