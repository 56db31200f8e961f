"""Errors that a user can fix."""


class EgnasError(Exception):
    """A fault that its message explains in full, so that it needs no traceback."""


class InputError(EgnasError, ValueError):
    """Bad data, settings or usage. The message names the place and the remedy."""


class UnavailableError(EgnasError):
    """This machine lacks what one estimator needs. The others go on."""
