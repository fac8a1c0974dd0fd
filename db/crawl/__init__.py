"""The crawl's tables: its frontier, its lists and its state."""
