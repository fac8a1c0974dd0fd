"""Validated settings, errors and progress reporting."""

VERSION = "0.1.0"
