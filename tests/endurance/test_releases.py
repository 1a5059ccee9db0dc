"""`serve deploy`, and at once `wait`, on real Ray. `make endurance` makes 20 releases in a row on each."""

import itertools
import os

import pytest

from tests.support.real_ray import real_ray
from tests.support.releases import Pipeline, Wait

RELEASES = 20 if os.environ.get("ENDURANCE") else 5


def releases(pipeline):
    """What each is, its application, and the exception that fails it. Each kind follows good and bad ones."""
    for number in itertools.count(0, 2):
        good, better = pipeline.store(number), pipeline.store(number + 1)
        bad_import = pipeline.store(number, "no_such_module:app"), "ModuleNotFoundError"
        bad_constructor = pipeline.store(number, broken=True), "ConnectionError"
        yield "good", good, None
        yield "bad import", *bad_import
        yield "rollback", good, None
        yield "unchanged", good, None
        yield "failing constructor", *bad_constructor
        yield "unchanged", *bad_constructor
        yield "rollback", good, None
        yield "good", better, None
        yield "bad import", *bad_import
        yield "unchanged", *bad_import


@pytest.mark.parametrize("old", [False, True], ids=["newest", "old"])
def test_every_release_gets_its_exit_code(old, stack, start_daemon):
    ray = stack.enter_context(real_ray(old=old))
    pipeline, daemon = Pipeline(ray, old), start_daemon("-a", ray.address)
    pipeline.outage.touch()
    sources = ["-a", ray.address], ["--exporter", daemon.url]
    previous_served = False
    for kind, application, exception in itertools.islice(releases(pipeline), RELEASES):
        pipeline.deploy(application)
        waits = [Wait(*source, *config) for source in sources for config in ([], ["--config", pipeline.file])]
        results = [wait.ends(1 if exception else 0) for wait in waits]
        print(kind, [result["seconds"] for result in results])
        for result in results:
            (outcome,) = result["applications"]
            assert outcome["exception"] == exception
            if kind == "bad import" and previous_served:
                assert outcome["still_serves"]
            if kind == "failing constructor":  # its only replica was stopped first
                assert outcome["still_serves"] is False
        previous_served = exception is None
    assert "CANARY" not in daemon.log()
