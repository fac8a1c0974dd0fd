"""What a crawl fetches, and what each reply does to the store."""
