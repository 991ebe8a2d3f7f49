"""The errors that a user is meant to read."""


class DraError(Exception):
    """A problem that the user can mend. Its message is shown as it is, without a traceback."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
