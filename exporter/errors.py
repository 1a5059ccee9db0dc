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


class NotFoundError(UserError):
    """A filter that matches nothing."""

    def __init__(self, parameter: str, name: str, api_type: str = "all") -> None:
        text = f'{parameter.capitalize()} "{name}" does not exist.'
        if api_type != "all":
            other = "serve.run" if api_type == "declarative" else "a Serve config"
            text = (
                f'No {api_type} application is named "{name}". '
                f"One from {other} is not watched without --ray.api-type=all."
            )
        super().__init__(text)
        self.parameter = parameter


class FetchError(Exception):
    """A request that got no usable answer. Its text holds no secret."""

    def __init__(self, reason: Reason, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause}. {hint}".strip())
        self.reason, self.cause, self.hint = reason, cause, hint
