"""The one error that users are meant to see."""


class UserError(Exception):
    """A mistake of the user's. The message names the file, the place and the remedy; the exit status is 2."""
