"""Validated settings, errors and progress reporting."""

VERSION = "0.2.0"
