"""How the commands ask a running exporter."""

import json
from typing import TypeVar

from pydantic import BaseModel

from exporter.errors import FetchError, UserError
from exporter.net.endpoint import Endpoint
from exporter.net.transport import Limits, Transport

_LARGEST_DOCUMENT = 2**29
_Document = TypeVar("_Document", bound=BaseModel)


class DaemonError(UserError):
    """A request that got no document."""

    def __init__(self, text: str, is_mistake: bool, not_found: bool = False) -> None:
        super().__init__(text)
        self.is_mistake = is_mistake  # asking again would not help
        self.not_found = not_found  # it is our daemon, and it does not know a name


class DaemonClient:
    """One connection to a daemon's API."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint, self._limits = endpoint, Limits(timeout, _LARGEST_DOCUMENT)
        self._transport = Transport(endpoint)
        self._where = f"the exporter at {endpoint.shown_address}"

    def ask(self, path: str, model: type[_Document], question: BaseModel | None = None) -> _Document:
        """With a question it is a POST, and otherwise a GET."""
        code, body = self._send(path, question)
        if code == 401:
            raise DaemonError(f"Refused by {self._where}. {self._endpoint.token.rejected()}", is_mistake=True)
        try:
            if code == 200:
                return model.model_validate_json(body)
            refusal = json.loads(body)
            if refusal["parameter"] or code == 503:
                raise DaemonError(str(refusal["error"]), is_mistake=code < 500, not_found=code == 404)
        except (ValueError, LookupError, TypeError):
            pass
        text = f"Unexpected answer from {self._where} (HTTP {code}). Is that its address, and version?"
        raise DaemonError(text, is_mistake=code < 500)

    def _send(self, path: str, question: BaseModel | None) -> tuple[int, bytes]:
        token = self._endpoint.token.get()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            if question is None:
                return self._transport.get(path, headers, self._limits, read_errors=True)
            headers["Content-Type"] = "application/json"
            return self._transport.post(path, headers, question.model_dump_json().encode(), self._limits)
        except FetchError as error:
            untrusted = error.reason == "tls"
            hint = "Pass a private CA with --web.ca-file." if untrusted else "Check --exporter."
            raise DaemonError(f"Cannot reach {self._where}: {error.cause}. {hint}", untrusted) from None
