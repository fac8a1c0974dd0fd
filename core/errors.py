"""The exceptions that tagfield raises. A message gives the cause, then the remedy."""

import os
from pathlib import Path
from typing import Any


class TagfieldError(Exception):
    """The base of every error that tagfield raises."""


class SettingsError(TagfieldError):
    """A flag, variable, config entry or argument is wrong. The command line exits with 2."""


class StoreError(TagfieldError):
    """The store cannot be opened, read or written."""


class InputError(TagfieldError):
    """A file given to tagfield cannot be read as it stands."""


class DataError(TagfieldError):
    """The store lacks what the request needs."""


def check_type(value: object, kind: Any, wanted: str) -> None:
    """Refuse a Python caller's argument, which no settings model has seen."""
    if not isinstance(value, kind):
        raise SettingsError(f"expected {wanted}, not {type(value).__name__}")


def as_path(path: str | os.PathLike[str]) -> Path:
    check_type(path, (str, os.PathLike), "a path")
    if "\0" in str(path):
        raise SettingsError(f"{path!r} cannot be a path; remove its NUL character")
    return Path(path)
