"""One reader for each format. Each gives `RawRows`, and leaves checking and merging to others."""
