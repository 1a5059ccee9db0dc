"""Remembers one cluster's secrets, and takes them out of Ray's free text."""

import marshal
import threading
from collections.abc import Collection
from itertools import pairwise

from exporter.serve.redaction.configs import Place, Secret, secrets_in
from exporter.serve.redaction.scrubber import Scrubber

# An error can outlive the config that it quotes, and a look-up can outlive its application.
_RELEASES_REMEMBERED = 5
_DEPARTED_REMEMBERED = 16
_LINES_PER_DEPLOYMENT = 256


class _Config:
    """One config, packed small. Most never meet a message, so their secrets are looked for on demand."""

    __slots__ = ("_secrets", "packed")

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self._secrets: frozenset[Secret] | None = None

    @property
    def secrets(self) -> frozenset[Secret]:
        if self._secrets is None:
            self._secrets = frozenset(secrets_in(marshal.loads(self.packed)))
        return self._secrets


class _Application:
    """The recent configs of an application and of its deployments."""

    __slots__ = ("configs", "credentials", "forgotten", "scrubber", "unread")

    def __init__(self) -> None:
        self.configs: dict[str | None, list[_Config]] = {}  # by deployment, oldest first
        self.scrubber: Scrubber | None = None
        self.credentials: tuple[Secret, ...] = ()  # the cluster's, as the scrubber knows them
        self.unread: set[str | None] = set()  # deployments with a config that the scrubber has not seen
        self.forgotten = 0  # configs that are gone from here, but not from the scrubber

    def learn(self, deployment: str | None, packed: bytes) -> None:
        recent = self.configs.setdefault(deployment, [])
        if recent and recent[-1].packed == packed:
            return
        recent[:] = [*(each for each in recent if each.packed != packed), _Config(packed)]
        if self.scrubber:
            self.unread.add(deployment)
        if len(recent) > _RELEASES_REMEMBERED:
            # A change that touches no secret, such as of num_replicas, must not push one out.
            repeats = (older for older, newer in pairwise(recent) if older.secrets <= newer.secrets)
            if repeat := next(repeats, None):
                recent.remove(repeat)
            else:
                del recent[0]
                self.forget(1)

    def forget(self, count: int) -> None:
        """Starts the scrubber afresh once much of it is out of date, so that its size levels off."""
        self.forgotten += count
        if self.forgotten > max(len(self.configs), _RELEASES_REMEMBERED):
            self.scrubber = None
            self.unread.clear()

    def scrub(self, text: str, credentials: tuple[Secret, ...]) -> str:
        if self.scrubber is None or credentials != self.credentials:
            self.scrubber = Scrubber(credentials)
            self.credentials, self.unread, self.forgotten = credentials, set(self.configs), 0
        if self.unread:
            configs = [config for name in self.unread for config in self.configs.get(name, ())]
            self.scrubber.add(secret for config in configs for secret in config.secrets)
            self.scrubber.lines_remembered = _LINES_PER_DEPLOYMENT * len(self.configs)
            self.unread.clear()
        return self.scrubber.scrub(text)


class Redactor:
    """The poll's thread teaches it. Any thread may call `redact`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._given: tuple[object, object] = (None, None)
        self._credentials: tuple[Secret, ...] = ()  # newest first
        self._applications: dict[str, _Application] = {}
        self._departed: dict[str, _Application] = {}  # oldest first

    def learn_credentials(self, token: str | None, keyfile_password: object) -> None:
        """Called with every answer."""
        if (token, keyfile_password) == self._given:
            return
        self._given = token, keyfile_password
        current = [
            *secrets_in(token, Place(setting="Ray's token", is_credential=True)),
            *secrets_in(keyfile_password, Place(setting="ssl_keyfile_password", is_credential=True)),
        ]
        earlier = [secret for secret in self._credentials if secret not in current]
        self._credentials = (*current, *earlier[:_RELEASES_REMEMBERED])

    def learn(self, application: str, deployment: str | None, config: object) -> None:
        """Called when an application's config, or a deployment's, may have changed. It is plain JSON data."""
        if not config:
            return
        # Of the ways to pack any JSON value this is the fastest. Version 2 gives equal values equal bytes.
        packed = marshal.dumps(config, 2)  # type: ignore[arg-type]
        with self._lock:
            self._application(application).learn(deployment, packed)

    def keep_only(self, applications: Collection[str]) -> None:
        """Called with every answer."""
        with self._lock:
            for name in self._applications.keys() - applications:
                departed = self._departed[name] = self._applications.pop(name)
                departed.scrubber = None
            for name in list(self._departed)[:-_DEPARTED_REMEMBERED]:
                del self._departed[name]

    def keep_deployments(self, application: str, deployments: Collection[str]) -> None:
        """Called when an application's deployments may have changed. Ray lists none while it builds."""
        with self._lock:
            known = self._applications.get(application)
            if not known or not deployments or len(known.configs) <= len(deployments) + _DEPARTED_REMEMBERED:
                return
            departed = [name for name in known.configs if name is not None and name not in deployments]
            for name in departed[:-_DEPARTED_REMEMBERED]:
                del known.configs[name]
                known.forget(1)

    def redact(self, application: str, text: str) -> str:
        """The text without this application's secrets, the cluster's, or anything that looks like one."""
        if not text:
            return text
        with self._lock:
            return self._application(application).scrub(text, self._credentials)

    def _application(self, name: str) -> _Application:
        if name not in self._applications:
            self._applications[name] = self._departed.pop(name, _Application())
        return self._applications[name]
