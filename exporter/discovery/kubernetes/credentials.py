"""Finds the API server and our credentials for it."""

import os
from pathlib import Path
from typing import Any

from exporter.errors import UserError


def api_client(kubeconfig: Path | None, context: str | None) -> Any:
    """The official client, for this kubeconfig, else $KUBECONFIG, the pod's account or ~/.kube/config."""
    try:
        from kubernetes import client, config
    except ImportError:
        raise UserError(
            "Kubernetes discovery needs the kubernetes extra: install ray-serve-exporter[kubernetes]"
        ) from None

    settings = client.Configuration()
    paths = str(kubeconfig or os.environ.get("KUBECONFIG", ""))
    if not (paths or context) and "KUBERNETES_SERVICE_HOST" in os.environ:
        try:
            config.load_incluster_config(settings)
        except (config.ConfigException, OSError):
            raise UserError(
                "this pod has no readable service account token: set automountServiceAccountToken to true"
            ) from None
        return client.ApiClient(settings)

    paths = paths or "~/.kube/config"
    try:
        if not any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep)):
            raise FileNotFoundError
        config.load_kube_config(paths, context, settings, persist_config=False)
    except Exception as error:  # the client raises whatever a misshapen file leads it into
        raise UserError(f"the kubeconfig {paths} {_fault(error, context)}") from None
    return client.ApiClient(settings)


def _fault(error: Exception, context: str | None) -> str:
    """In our own words, since the client's errors can quote a user's entry, token included."""
    text = str(error)
    if isinstance(error, FileNotFoundError):
        return "does not exist: pass --kubernetes.kubeconfig, or run in a pod"
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror}"
    if text.startswith("File does not exist: "):
        return f"names a file that does not exist: {text.partition(': ')[2]}"
    if text.endswith("/contexts list") or "Expected key current-context" in text:
        return (
            f"has no context {context!r}" if context else "has no current context: pass --kubernetes.context"
        )
    return "is not valid; `kubectl config view` shows why"
