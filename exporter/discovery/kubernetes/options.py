"""Checks the --kubernetes flags."""

import re
import string
from collections.abc import Sequence

from exporter.discovery.labels import check_label_name
from exporter.errors import UserError
from exporter.net.address import parse_address

DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
OBJECT_NAME = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?"

_WORD = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:{OBJECT_NAME}/)?{_WORD}"
_VALUE = rf" *(?:{_WORD} *)?"
_TEST = rf" *(?:==?|!=){_VALUE}| *[<>] *\d+ *| +(?:in|notin) *\({_VALUE}(?:,{_VALUE})*\) *"
_REQUIREMENT = rf" *(?:! *{_KEY} *|{_KEY}(?:{_TEST}| *))"

_DEFAULT_TEMPLATE = "http://{service}.{namespace}.svc:{port}"
_PLACEHOLDERS = {"service", "namespace", "port", "cluster"}


def check_namespaces(namespaces: Sequence[str]) -> list[str]:
    """Gives them sorted, each once. Raises UserError for a name that Kubernetes would refuse."""
    for name in namespaces:
        if not re.fullmatch(DNS_LABEL, name):
            raise UserError(
                f"--kubernetes.namespace: {name!r} is not a namespace's name; "
                "repeat the flag for several, or leave it out for all"
            )
    return sorted(set(namespaces))


def check_selector(selector: str | None, flag: str = "--kubernetes.selector") -> str:
    """Refuses a malformed label selector at the start, not at each list. None becomes empty."""
    if selector and not re.fullmatch(rf"{_REQUIREMENT}(?:,{_REQUIREMENT})*", selector):
        raise UserError(f"{flag}: {selector!r} is not a label selector, such as team=search,tier!=test")
    return selector or ""


def label_names(allowlist: Sequence[str]) -> dict[str, str]:
    """The Kubernetes key behind each series label. An entry is KEY or KEY=NAME."""
    keys: dict[str, str] = {}
    for entry in allowlist:
        key, renamed, name = entry.partition("=")
        if not re.fullmatch(_KEY, key):
            raise UserError(f"--kubernetes.label: {key!r} is not a Kubernetes label key")
        try:
            name = check_label_name(name if renamed else re.sub(r"\W", "_", key))
        except UserError as error:
            raise UserError(f"--kubernetes.label: {error}, as in {key}=NAME") from None
        if keys.setdefault(name, key) != key:
            raise UserError(
                f"--kubernetes.label: {keys[name]!r} and {key!r} would both be the label {name!r}; "
                f"rename one, as in {key}=NAME"
            )
    return keys


class AddressTemplate:
    """Makes a dashboard's address from a head Service. A wrong template fails when it is given."""

    def __init__(self, text: str | None) -> None:
        self._text = text or _DEFAULT_TEMPLATE
        try:
            self._check()
        except UserError as error:
            raise UserError(f"--kubernetes.address-template: {error}") from None

    def fill(self, *, service: str, namespace: str, port: int, cluster: str) -> str:
        return parse_address(
            self._text.format(service=service, namespace=namespace, port=port, cluster=cluster)
        )

    def _check(self) -> None:
        try:
            fields = [part[1:] for part in string.Formatter().parse(self._text) if part[1] is not None]
        except ValueError:
            raise UserError("a brace has no partner") from None
        if any(name not in _PLACEHOLDERS or spec or conversion for name, spec, conversion in fields):
            raise UserError("the placeholders are {service}, {namespace}, {port} and {cluster}")
        self.fill(service="service", namespace="namespace", port=8265, cluster="cluster")
        if not {name for name, _, _ in fields} - {"namespace"}:
            raise UserError("without {service}, {cluster} or {port}, clusters would share one address")
