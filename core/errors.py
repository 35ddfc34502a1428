"""Failures that the user can act on. Their messages are shown as they are, on one line."""


class TapshiftError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


class InputError(TapshiftError):
    """A file, a record, an option or a setting cannot be used as given."""


class LimitError(InputError):
    """The input is past a stated limit of size, nesting or cost."""


class NotFoundError(InputError):
    """The stop, incident or other thing named does not exist."""


class NotEnoughDataError(TapshiftError):
    """The question is sound, but the stored data cannot answer it."""


class StoreError(TapshiftError):
    """The database cannot be opened or written."""


class StoreReadOnlyError(StoreError):
    """The database was opened for reading, and should be opened again for writing."""


class StoreBusyError(StoreError):
    """Another process holds the database."""
