"""Remembers one cluster's secrets, and takes them out of Ray's free text."""

from collections.abc import Collection

from exporter.serve.scrub import scrub, secrets_in, spellings

_RELEASES_REMEMBERED = 5


class Redactor:
    """The poll's thread teaches it. Any thread may call `redact`."""

    def __init__(self) -> None:
        self._credentials: frozenset[str] = frozenset()
        # By application and deployment, newest first: an error can outlive the config that it quotes.
        self._secrets: dict[str, dict[str | None, tuple[frozenset[str], ...]]] = {}

    def learn_credentials(self, token: str | None, keyfile_password: object) -> None:
        """Called with every answer."""
        self._credentials = frozenset(str(secret) for secret in (token, keyfile_password) if secret)

    def learn(self, application: str, deployment: str | None, config: object) -> None:
        """Called when an application's config, or a deployment's, may have changed."""
        known = self._secrets.get(application, {})
        recent = dict.fromkeys([frozenset(secrets_in(config)), *known.get(deployment, ())])
        self._secrets[application] = {**known, deployment: tuple(recent)[:_RELEASES_REMEMBERED]}

    def keep_only(self, applications: Collection[str]) -> None:
        """Called with every answer."""
        for name in self._secrets.keys() - set(applications):
            del self._secrets[name]

    def redact(self, application: str, text: str) -> str:
        known = [each for recent in self._secrets.get(application, {}).values() for each in recent]
        return scrub(text, spellings(self._credentials.union(*known)))
