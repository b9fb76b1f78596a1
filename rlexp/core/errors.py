class RlexpError(Exception):
    """A fault that the user can fix. The command line shows it as one message."""
