from typing import Literal

Reason = Literal[
    "unreachable",
    "timeout",
    "tls",
    "unauthorized",
    "serve_not_installed",
    "http_error",
    "bad_response",
    "too_large",
]


class UserError(Exception):
    """A fault that the user can mend. Its text is one line, names the cause and holds no secret."""


class FetchError(Exception):
    """A request that got no usable answer. Its text holds no secret."""

    def __init__(self, reason: Reason, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause}. {hint}".strip())
        self.reason, self.cause, self.hint = reason, cause, hint
