"""What holds for any run of answers, however unlikely."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.serve.snapshot import APPLICATION_STATUSES, DEPLOYMENT_STATUSES, REPLICA_STATES
from exporter.tracking.sentences import owner_name, summary
from tests.support.answers import NO_CONTROLLER, answer, app, deployment
from tests.support.story import Story, page, without_ended_conditions

pick = st.sampled_from


def some_of(names, build):
    return st.tuples(*(st.none() | build(name) | build(name) for name in names)).map(
        lambda each: list(filter(None, each))
    )


def deployments(name):
    return st.builds(
        deployment,
        st.just(name),
        st.dictionaries(pick("abcd"), pick([*REPLICA_STATES, "RUNNING", "RUNNING"])),
        pick([*DEPLOYMENT_STATUSES, "NEW"]),
        pick(["UNSPECIFIED", "AUTOSCALING", "HEALTH_CHECK_FAILED", "REPLICA_STARTUP_FAILED"]),
        target=st.integers(0, 3),
        bounds=pick([None, (1, 3)]),
        message=pick(["", "failed to start", "to be scheduled"]),
    )


def apps(name):
    return st.builds(
        lambda members, **fields: app(name, *members, **fields),
        some_of("XY", deployments),
        status=pick(APPLICATION_STATUSES),
        release=st.integers(1, 2),
    )


answers = st.builds(
    lambda members, **fields: answer(*members, **fields),
    some_of(['a "quoted"\\\n', "b"], apps),
    actor=pick("1112"),
    worker=pick("1112"),
    proxies=pick([None, ("HEALTHY",), ("UNHEALTHY", "DRAINING")]),
    target_capacity=pick([None, 50]),
)
no_evidence = pick([None, NO_CONTROLLER, "{}"])
quick = settings(max_examples=150)


def lines(text):
    return sorted(text.split("\n"))


def live_after(live, said, before):
    """The definition of a live replica, kept apart from the tracker's code."""
    replaced = (
        before is not None and said["controller_info"]["actor_id"] != before["controller_info"]["actor_id"]
    )
    entering = {"RUNNING"} if before else {"RUNNING", "UPDATING", "RECOVERING", "PENDING_MIGRATION"}
    after = {}
    for name, application in said["applications"].items():
        if not application["deployments"] and not replaced:
            after |= {owner: ids for owner, ids in live.items() if owner.startswith(f"{name}/")}
        for member, details in application["deployments"].items():
            had = live.get(f"{name}/{member}", set())
            after[f"{name}/{member}"] = {
                each["replica_id"]
                for each in details["replicas"]
                if each["state"] in entering or (each["replica_id"] in had and each["state"] != "STOPPING")
            }
    return after


@quick
@given(st.lists(answers, min_size=2, max_size=8))
def test_started_minus_stopped_minus_failed_is_the_change_in_live_replicas(run):
    first = live = live_after({}, run[0], None)
    for before, said in pairwise(run):
        live = live_after(live, said, before)
    events = Story(*run).events
    for owner in first.keys() | live.keys() | events.keys():
        started, stopped, failed = (
            events.get(owner, {}).get(f"replica_{kind}", 0) for kind in ("started", "stopped", "failed")
        )
        assert started - stopped - failed == len(live.get(owner, ())) - len(first.get(owner, ()))


@quick
@given(st.lists(st.tuples(answers | no_evidence, pick([2, 2, 70, 1000])), max_size=8))
def test_the_summary_is_the_counters_and_the_cached_page_is_a_fresh_one(run):
    story = Story()
    for said, seconds in run:
        story.see(said, after=seconds)
        assert lines(without_ended_conditions(story.text)) == lines(page(story.store))
    listed = {}
    for count in story.status().clusters[0].summary:
        listed.setdefault(owner_name(count.application, count.deployment), {})[count.event] = count.count
    assert listed == story.events


@quick
@given(st.lists(st.tuples(answers, st.lists(no_evidence | st.just("again"), max_size=3)), max_size=6))
def test_a_repeated_answer_or_a_failed_poll_adds_no_event(run):
    plain, noisy = Story(), Story()
    for said, noise in run:
        plain.see(said)
        noisy.see(said, *(said if each == "again" else each for each in noise), after=20)
    assert list(summary(noisy.store.view.state)) == list(summary(plain.store.view.state))
