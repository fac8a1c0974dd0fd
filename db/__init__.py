"""The store: its schema, every SQL statement, and the index files beside it."""
