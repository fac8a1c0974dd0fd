"""The exceptions that tagfield raises. A message gives the cause, then the remedy."""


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
