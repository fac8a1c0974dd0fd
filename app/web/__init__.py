"""A page for trying suggestions, and a JSON endpoint. It needs the `serve` extra."""
