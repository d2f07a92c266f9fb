"""Errors that users can cause. Each is shown as one line: what is wrong, where, and what to do."""


class TablelinkError(Exception):
    """The base of every error that is not a bug in tablelink."""


class InputError(TablelinkError):
    """A page, table, targets file or label file cannot be used."""


class KbError(TablelinkError):
    """A KB source or an index cannot be used."""


class ModelError(TablelinkError):
    """A model cannot be loaded, or does not fit the index."""


class JobError(TablelinkError):
    """A job's options or output folder cannot be used, or a worker was lost."""


class StorageError(TablelinkError):
    """A disk or a connection failed while a file was read. The file itself may be sound."""
