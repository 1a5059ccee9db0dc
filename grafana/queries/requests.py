"""Queries on Ray's own metrics. docs/requests.md says what Ray counts, and how it must be scraped."""

from typing import NamedTuple

from grafana.queries.promql import (
    APPLICATION,
    CLUSTER,
    IN_CLUSTERS,
    IN_NAMESPACES,
    OF_APPLICATIONS,
    OF_DEPLOYMENTS,
    OF_SERVICES,
    chosen,
    selector,
)


class Protocol(NamedTuple):
    """The status codes that mean an error, as in RayServeRequestsFailing, and that a client gave up."""

    histogram: str  # its count has the same name in every Ray, unlike the plain counter
    errors: str
    given_up: str

    @property
    def counter(self) -> str:
        return f"{self.histogram}_count"


HTTP = Protocol("http_request_latency_ms", "5..|408|timeout", "499|disconnection")
GRPC = Protocol("grpc_request_latency_ms", ".*(INTERNAL|UNAVAILABLE|EXCEEDED|EXHAUSTED)", ".*CANCELLED")

# Ray's series know neither their RayService nor the exporter that watches them.
_WATCHED = f"and on ({CLUSTER}) {selector('rayserve_up', OF_SERVICES)}"


def _ray(name: str, *matchers: str) -> str:
    return f"ray_serve_{name}{{{', '.join([IN_NAMESPACES, IN_CLUSTERS, *matchers])}}}"


def _sum(labels: str, series: str) -> str:
    """Adds up within each cluster first, which makes the join cheap."""
    return f"sum by ({labels}) (sum by ({CLUSTER}, {labels}) ({series}) {_WATCHED})"


def _each_application(series: str) -> str:
    return f"(sum by ({APPLICATION}) ({series}) {_WATCHED})"


def _rate(name: str, *matchers: str) -> str:
    return f"rate({_ray(name, OF_APPLICATIONS, *matchers)}[$__rate_interval])"


def _with_status(codes: str) -> str:
    return f'status_code=~"{codes}"'


def by_status() -> str:
    """The chosen application's requests a second."""
    return _sum("status_code", f"{_rate(HTTP.counter)} or {_rate(GRPC.counter)}")


def share(protocol: Protocol, codes: str) -> str:
    """The share of the chosen application's requests that have such a status."""
    every = _each_application(_rate(protocol.counter))
    some = _each_application(_rate(protocol.counter, _with_status(codes)))
    return f"(sum{some} or vector(0)) / (sum{every} > 0)"


def latency(quantile: float) -> str:
    """Of the chosen application on one cluster, in milliseconds. A whole fleet has too many buckets."""
    on_one = chosen("ray_cluster", "latency_cluster")
    buckets = " or ".join(_rate(f"{protocol.histogram}_bucket", on_one) for protocol in (HTTP, GRPC))
    return f"histogram_quantile({quantile}, {_sum('le', buckets)}) >= 0"


def exceptions() -> str:
    """A second, in the chosen deployments."""
    names = ("deployment_error_counter_total", "deployment_error_counter")  # the second is Ray 2.9's
    return _sum("deployment, exception_type", " or ".join(_rate(name, OF_DEPLOYMENTS) for name in names))


def of_deployments(gauge: str) -> str:
    """One of Ray's gauges for each chosen deployment."""
    return _sum("deployment", _ray(gauge, OF_APPLICATIONS, OF_DEPLOYMENTS))


# A request for a route that no application has is counted with an empty name.
_ANY_APPLICATION = 'application!=""'


def _recent(protocol: Protocol, *matchers: str) -> str:
    return f"rate({_ray(protocol.counter, _ANY_APPLICATION, *matchers)}[5m])"


def fleet_rate() -> str:
    """Each application's requests a second, over the last five minutes."""
    return _each_application(f"{_recent(HTTP)} or {_recent(GRPC)}")


def fleet_share(protocol: Protocol, codes: str) -> str:
    """For each application that had requests in the last five minutes, the share with such a status."""
    every, some = _recent(protocol), _recent(protocol, _with_status(codes))
    return f"sum by ({APPLICATION}) ({some} or 0 * {every})\n/ ({_each_application(every)} > 0)"


def fleet_queue() -> str:
    """Each application's requests that wait for a replica."""
    return _each_application(_ray("deployment_queued_queries", _ANY_APPLICATION))
