"""Errors, and how users are told of them."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy, and no patient."""


def in_plain_words(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free disk space."
    if isinstance(error, MemoryError):
        return "There was not enough memory. Close other programs, crop the images, or work on fewer cases at once."
    return f"Something unexpected went wrong ({type(error).__name__}: {error}). Please report it."
