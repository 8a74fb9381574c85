"""Every error that loadkin raises on purpose. The command prints these without a traceback."""


class LoadkinError(Exception):
    """The root of the tree."""


class SettingError(LoadkinError, ValueError):
    """An option or setting has a value that cannot be used."""


class InputError(LoadkinError, ValueError):
    """A file, frame or message cannot be read as it is."""


class ArrayError(InputError):
    """An array has the wrong shape or holds values that a computation cannot take."""


class NotEnoughDataError(LoadkinError, ValueError):
    """There are too few meters or readings for what was asked."""


class StoreError(LoadkinError):
    """The store is absent, damaged, unwritable or of a newer format."""


class ExpertError(LoadkinError, ValueError):
    """A user's expert gave a hindcast that cannot be used."""
