"""The one error that users see."""


class StacklintError(Exception):
    """Bad usage, bad input, or a target that could not be inspected. The message is complete."""
