"""Selectors, label sets and the few operators that the queries share."""

from collections.abc import Mapping

EXPORTER = "job, instance"
CLUSTER = "ray_namespace, ray_cluster"
WATCH = f"{EXPORTER}, {CLUSTER}"
APPLICATION = f"{CLUSTER}, application"
DEPLOYMENT = f"{APPLICATION}, deployment"


def chosen(label: str, variable: str) -> str:
    """Matches what a variable holds. Grafana escapes no quote in a value, so the string is a raw one."""
    return f"{label}=~`${{{variable}:regex}}`"


OF_EXPORTERS = ('job=~"$job"', 'instance=~"$instance"')
IN_NAMESPACES = chosen("ray_namespace", "namespace")
OF_SERVICES = chosen("ray_service", "service")
OF_APPLICATIONS = chosen("application", "application")
OF_DEPLOYMENTS = chosen("deployment", "deployment")


def selector(name: str, *matchers: str) -> str:
    return f"{name}{{{', '.join([*OF_EXPORTERS, *matchers])}}}"


def exporter_metric(name: str) -> str:
    return selector(f"rayserve_exporter_{name}")


def in_clusters(name: str, *matchers: str) -> str:
    return selector(name, IN_NAMESPACES, OF_SERVICES, chosen("ray_cluster", "cluster"), *matchers)


def metric(name: str, *matchers: str) -> str:
    return in_clusters(f"rayserve_{name}", *matchers)


def labelled(query: str, **labels: str) -> str:
    for name, value in labels.items():
        query = f'label_replace({query}, "{name}", "{value}", "", "")'
    return query


def first_of(key: str, *queries: str) -> str:
    """For each `key`, the series of the first query that has any."""
    return f"\nor on ({key})\n".join(f"({query})" for query in queries)


def with_path(query: str, *labels: str) -> str:
    """Adds `path`: namespace/cluster and these labels, without the parts that a series lacks."""
    parts = ", ".join(f'"{label}"' for label in ("ray_namespace", "ray_cluster", *labels))
    joined = f'label_join({query}, "path", "/", {parts})'
    return f'label_replace({joined}, "path", "$1", "path", "/?(.*?)/*")'


def with_labels_of(other: str, query: str, key: str, labels: str) -> str:
    """Copies labels from `other`, whose values are 1. Where replicas disagree, one of them is believed."""
    return f"({query}) * on ({key}) group_left ({labels}) topk by ({key}) (1, {other})"


def numbered(queries: Mapping[int, str]) -> str:
    """Each query's series with its number for a value."""
    return "\nor ".join(f"0 * ({query}) + {number}" for number, query in queries.items())
