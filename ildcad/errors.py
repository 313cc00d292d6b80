"""The error that users are meant to read."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy, and no patient."""
