"""The exceptions that end the program."""


class RendererError(Exception):
    """A fault that the user can correct.

    `category` is "environment", "port", "display" or "session", and selects the client's hint.
    """

    def __init__(self, category: str, message: str) -> None:
        super().__init__(message)
        self.category = category


class ConnectionClosedError(Exception):
    """The main process has finished or died."""
