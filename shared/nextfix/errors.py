"""The error that users see."""


class NextfixError(Exception):
    """Something the user can put right. The message names the cause, on one line."""
