"""The Application dashboard's graphs of what clients see, from Ray's own metrics."""

from grafana_foundation_sdk.builders import timeseries

from grafana import panels
from grafana.queries import requests
from grafana.queries.requests import GRPC, HTTP


def _graph(title: str, description: str, unit: str, queries: dict[str, str]) -> timeseries.Panel:
    return panels.graph(title, f"{description} Empty unless Prometheus scrapes Ray.", unit, queries).span(8)


def graphs() -> list[timeseries.Panel]:
    """Two rows of three."""
    return [
        _graph(
            "Requests",
            "By status, when they end. One that hangs for ever shows only under Queue.",
            "reqps",
            {"{{status_code}}": requests.by_status()},
        ),
        _graph(
            "Error share",
            "An error is a server error or a timeout. Clients give up on a request that hangs.",
            "percentunit",
            {
                "errors": requests.share(HTTP, HTTP.errors),
                "given up": requests.share(HTTP, HTTP.given_up),
                "gRPC errors": requests.share(GRPC, GRPC.errors),
                "gRPC given up": requests.share(GRPC, GRPC.given_up),
            },
        ),
        _graph(
            "Latency on $latency_cluster",
            "At the proxy, to the end of the answer. An estimate, and of one cluster at a time.",
            "ms",
            {"median": requests.latency(0.5), "99th percentile": requests.latency(0.99)},
        ),
        _graph(
            "Queue",
            "Requests that wait for a replica, and those that are in one.",
            "none",
            {
                "{{deployment}} queued": requests.of_deployments("deployment_queued_queries"),
                "{{deployment}} running": requests.of_deployments("replica_processing_queries"),
            },
        ),
        _graph(
            "Exceptions",
            "Raised in replicas. A stream that breaks off shows only here.",
            "reqps",
            {"{{deployment}} {{exception_type}}": requests.exceptions()},
        ),
        _graph(
            "Autoscaler load",
            "The requests that the autoscaler saw, and the replicas that it wanted for them. "
            "Older Ray does not report these.",
            "none",
            {
                "{{deployment}} requests": requests.of_deployments("autoscaling_total_requests"),
                "{{deployment}} replicas wanted": requests.of_deployments("autoscaling_desired_replicas"),
            },
        ),
    ]
