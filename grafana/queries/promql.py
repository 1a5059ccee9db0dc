"""Selectors, label sets and the few operators that the queries share."""

EXPORTER = "job, instance"
CLUSTER = "ray_namespace, ray_cluster"
APPLICATION = f"{CLUSTER}, application"
DEPLOYMENT = f"{APPLICATION}, deployment"


def chosen(label: str, variable: str) -> str:
    """Matches what a variable holds. Grafana escapes no quote in a value, so the string is a raw one."""
    return f"{label}=~`${{{variable}:regex}}`"


OF_EXPORTERS = ('job=~"$job"', 'instance=~"$instance"')
IN_NAMESPACES = chosen("ray_namespace", "namespace")
OF_SERVICES = chosen("ray_service", "service")
IN_CLUSTERS = chosen("ray_cluster", "cluster")
OF_APPLICATIONS = chosen("application", "application")
OF_DEPLOYMENTS = chosen("deployment", "deployment")


def selector(name: str, *matchers: str) -> str:
    """A metric of the chosen exporters."""
    return f"{name}{{{', '.join([*OF_EXPORTERS, *matchers])}}}"


def exporter_metric(name: str) -> str:
    """A metric about the exporter's own process."""
    return selector(f"rayserve_exporter_{name}")


def metric(name: str, *matchers: str) -> str:
    """A metric of the exporter about the chosen clusters."""
    return selector(f"rayserve_{name}", IN_NAMESPACES, OF_SERVICES, IN_CLUSTERS, *matchers)


def highest(key: str, name: str, *matchers: str) -> str:
    """A metric with one series for each `key`, however many exporter replicas report it."""
    return f"max by ({key}) ({metric(name, *matchers)})"


def current(key: str, labels: str, name: str, *matchers: str) -> str:
    """The `labels` of the series that is 1, for each `key`. Where replicas disagree, one is believed."""
    return f"topk by ({key}) (1, group by ({key}, {labels}) ({metric(name, *matchers)} == 1))"


def labelled(query: str, **labels: str) -> str:
    """Sets fixed labels on each series."""
    for name, value in labels.items():
        query = f'label_replace({query}, "{name}", "{value}", "", "")'
    return query


def seconds_since(timestamps: str) -> str:
    """Never negative, though the exporter's clock may be ahead of Prometheus's."""
    return f"clamp_min(time() - {timestamps}, 0)"
