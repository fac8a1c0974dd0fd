"""A page for tagging photos, and a JSON endpoint. It needs the `serve` extra."""
