"""Writing a store out as files."""
