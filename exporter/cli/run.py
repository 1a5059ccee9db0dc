"""`run`: flags become sources of clusters and settings for the daemon."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from exporter.cli.flags import (
    FILE,
    LISTEN_ADDRESS,
    NAME,
    Flags,
    Parsed,
    flag,
    poll_settings,
    ray_endpoint,
    ray_flags,
)
from exporter.cli.history import PERIOD
from exporter.discovery.sharding import Shard
from exporter.discovery.source import Source
from exporter.discovery.target import Target
from exporter.errors import UserError
from exporter.history.settings import StorageSettings
from exporter.net.address import parse_external_url
from exporter.text import parse_size

_OF_THE_ADDRESS = (
    "ray_token_file",
    "ray_ca_file",
    "ray_cert_file",
    "ray_key_file",
    "ray_header",
    "ray_expect",
)
_WHAT_IS_DISCOVERED = ("discovery", "kubeconfig", "context", "namespace", "selector", "cluster_selector")


def _ordinal(text: str) -> int:
    number = text.rpartition("-")[2]
    if not number.isdecimal() or text.startswith("-"):
        raise UserError(f"{text!r} is neither a number nor a pod's name that ends in one")
    return int(number)


def _store_size(text: str) -> int:
    if (size := parse_size(text)) < 2**20:
        raise UserError(f"{text!r} is too small; it must be at least 1MiB")
    return size


@click.command()
@ray_flags("declarative")
@flag("--ray.expect", type=NAME, multiple=True, help="An application that must be there.")
@flag("--config.file", type=FILE, help="A YAML file of clusters. Reloaded when it changes, and on SIGHUP.")
@flag("--kubernetes.discovery", is_flag=True, help="Watch the clusters of KubeRay's RayServices.")
@flag("--kubernetes.namespace", type=NAME, multiple=True, help="A namespace to look in.  [default: all]")
@flag("--kubernetes.selector", help="A label selector for RayServices.")
@flag(
    "--kubernetes.cluster-selector", help="Also watch the RayClusters without a RayService that match this."
)
@flag("--kubernetes.label", type=NAME, multiple=True, help="A RayService label to copy to series.")
@flag("--kubernetes.read-tokens", is_flag=True, help="Read each cluster's token from its Secret.")
@flag(
    "--kubernetes.address-template", help="How to reach a head, with {service} {namespace} {port} {cluster}."
)
@flag("--kubernetes.kubeconfig", type=FILE, help="[default: the pod's service account, else kubectl's]")
@flag("--kubernetes.context", help="The kubeconfig's context.")
@flag("--shard.count", type=click.IntRange(1, 1024), default=1, help="How many processes split the clusters.")
@flag(
    "--shard.index",
    type=Parsed("ordinal", _ordinal),
    default="0",
    help="A number or pod name, modulo the count.",
)
@flag(
    "--web.listen-address", type=LISTEN_ADDRESS, default="127.0.0.1:9265", help="No host means every address."
)
@flag(
    "--web.external-url",
    type=Parsed("url", parse_external_url),
    help="Where people reach the pages, for links in notifications.  [default: the listen address]",
)
@flag("--web.token-file", type=FILE, help="A token that the status page and /api/ need.")
@flag("--web.tls-cert-file", type=FILE, help="Serve https with this certificate.")
@flag("--web.tls-key-file", type=FILE, help="The key of that certificate.")
@flag(
    "--storage.path",
    metavar="FOLDER",
    help="Where history is kept. Empty keeps it in memory.  [default: in the user's state folder]",
)
@flag("--storage.retention", type=PERIOD, default="30d", help="How long history is kept.")
@flag("--storage.max-size", type=Parsed("size", _store_size), default="512MiB", help="How much of it.")
@flag(
    "--log.level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
)
@flag("--log.format", type=click.Choice(["text", "json"]), default="text")
def run(**flags: Any) -> None:
    """Run the daemon.

    Each flag has an environment variable: --poll.stale-after is RAY_SERVE_EXPORTER_POLL_STALE_AFTER.
    """
    from exporter.log import output

    output.configure(flags["log_level"], flags["log_format"] == "json")
    shard = Shard(flags["shard_index"] % flags["shard_count"], flags["shard_count"])
    sources = _sources(flags, shard)

    from exporter.cli import daemon
    from exporter.web.server import WebSettings

    host, port = flags["web_listen_address"]
    web = WebSettings(
        host,
        port,
        flags["web_token_file"],
        flags["web_tls_cert_file"],
        flags["web_tls_key_file"],
        flags["web_external_url"],
    )
    daemon.run(sources, poll_settings(flags), web, _storage(flags, shard), shard)


def _storage(flags: Flags, shard: Shard) -> StorageSettings:
    from exporter.history.folder import default_folder

    path, limits = flags["storage_path"], (flags["storage_retention"], flags["storage_max_size"])
    if path is None:
        path = os.environ.get("RAY_SERVE_EXPORTER_STORAGE_PATH")  # click takes an empty one for none
    if path is not None:
        return StorageSettings(Path(path) if path else None, True, *limits)
    config = flags["config_file"]
    watched = [
        shard.index,
        flags["ray_address"] or os.environ.get("RAY_DASHBOARD_ADDRESS"),
        flags["ray_name"],
        config and config.absolute(),
        *(flags[f"kubernetes_{key}"] for key in _WHAT_IS_DISCOVERED),
    ]
    _, port = flags["web_listen_address"]
    return StorageSettings(default_folder(port, "\n".join(map(str, watched))), False, *limits)


def _sources(flags: Flags, shard: Shard) -> list[Source]:
    from exporter.discovery.static import FileSource, FixedSource

    sources: list[Source] = []
    taken = []
    if flags["ray_address"] or not (flags["config_file"] or flags["kubernetes_discovery"]):
        target = Target(flags["ray_name"], ray_endpoint(flags), expected=frozenset(flags["ray_expect"]))
        sources.append(FixedSource([target], shard))
        taken.append(target.name)
    else:
        _refuse_idle(flags, [key for key in flags if key in _OF_THE_ADDRESS], "--ray.address")
    if flags["config_file"]:
        sources.append(FileSource(flags["config_file"], flags["ray_api_type"], taken, shard))
    if flags["kubernetes_discovery"]:
        sources.append(_kubernetes(flags, shard))
    else:
        _refuse_idle(flags, [key for key in flags if key.startswith("kubernetes_")], "--kubernetes.discovery")
    return sources


def _refuse_idle(flags: Flags, keys: list[str], needed: str) -> None:
    for key in keys:
        if flags[key]:
            raise UserError(f"--{key.replace('_', '.', 1).replace('_', '-')} has no effect without {needed}")


def _kubernetes(flags: Flags, shard: Shard) -> Source:
    if not find_spec("kubernetes"):
        raise UserError(
            "Discovery needs the kubernetes extra. From a clone, run `pip install '.[kubernetes]'`."
        )
    from exporter.discovery.kubernetes import KubernetesSource

    return KubernetesSource(
        namespaces=flags["kubernetes_namespace"],
        selector=flags["kubernetes_selector"],
        cluster_selector=flags["kubernetes_cluster_selector"],
        kubeconfig=flags["kubernetes_kubeconfig"],
        context=flags["kubernetes_context"],
        labels=flags["kubernetes_label"],
        address_template=flags["kubernetes_address_template"],
        read_tokens=flags["kubernetes_read_tokens"],
        api_type=flags["ray_api_type"],
        shard=shard,
    )
