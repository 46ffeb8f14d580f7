"""The exceptions. The first three kinds are the programs' exit codes 1, 2 and 3."""

from ingot._results import Validation


class IngotError(Exception):
    """Any failure. Its message names the file, the cause and the way out."""


class InputError(IngotError):
    """The input or the result is bad."""


class UsageError(IngotError, ValueError):
    """The arguments make no sense."""


class SystemFailure(IngotError):
    """The network, disk, memory or device failed. The same call will resume."""


class ValidationError(InputError):
    """A file failed `validate`; `result` has the findings."""

    result: Validation


class IngotWarning(UserWarning):
    """The result may not be what you expect."""
