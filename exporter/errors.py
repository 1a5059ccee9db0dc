class UserError(Exception):
    """A fault that the user can mend. Its text is one line, names the cause and holds no secret."""
