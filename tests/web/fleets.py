"""Answers and fleets for the pages to show."""

import json

from tests.support.answers import app, deployment
from tests.support.programs import wait_until

ERROR = "ConnectionError: the database is unreachable"


def traceback(error=ERROR, frames=1):
    lines = [f'  File "store.py", line {number}, in connect' for number in range(frames)]
    return "\n".join(["The deployment failed to start.", "Traceback (most recent call last):", *lines, error])


def serving(name="shop", member="Ranker", **fields):
    return app(name, deployment(member, "ab"), **fields)


def failing(name="orders", member="Store", live="", message=None, **fields):
    """Down, or degraded if a replica is live."""
    broken = deployment(member, live, "UNHEALTHY", target=2, message=message or traceback())
    return app(name, broken, status="UNHEALTHY", **fields)


def start_fleet(ray, start_daemon, directory, answers, *flags, expected=None):
    """A cluster for each of `answers`, which the test may go on to change."""

    def by_cluster(handler):
        said = answers[handler.path.split("/")[1]]
        return said(handler) if callable(said) else handler.reply(200, said)

    ray.answer = by_cluster
    clusters = [{"name": name, "address": f"{ray.address}/{name}"} for name in answers]
    for cluster in clusters:
        cluster["expected_applications"] = (expected or {}).get(cluster["name"], [])
    (directory / "fleet.yaml").write_text(json.dumps({"clusters": clusters}))
    daemon = start_daemon("--config.file", directory / "fleet.yaml", *flags)
    wait_until(lambda: len(daemon.metrics().nonzero("polls_total", "ray_cluster")) == len(answers))
    return daemon
