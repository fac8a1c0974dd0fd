"""Import, export, tag cleaning, co-occurrence and splits."""
