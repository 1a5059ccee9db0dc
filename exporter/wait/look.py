"""One look at a release: what `wait` asks, and the answer. A daemon and a direct poll give the same."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from exporter.errors import UserError
from exporter.serve.echo import Schema, Setting
from exporter.status.build import build_status
from exporter.status.document import Status
from exporter.status.selection import select
from exporter.tracking.clock import Moment
from exporter.verdict.view import ClusterView

PATH = "/api/v1/wait"


class OwnSettings(BaseModel):
    """Those of a Serve config that are outside its applications, and that Ray shows."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    config_id: str | None = None
    target_capacity: float | None = None


class Submitted(BaseModel):
    """The config that was submitted, with digests in the place of its values."""

    applications: dict[str, dict[str, Setting]]
    own: OwnSettings | None = None  # of a Serve config
    images: frozenset[str] = frozenset()  # of a RayService's manifest


class Question(BaseModel):
    """What to look at."""

    model_config = ConfigDict(extra="forbid")

    cluster: str | None = None
    service: str | None = None  # the manifest's, which stands in for `cluster`
    application: str | None = None  # only makes the answer smaller
    submitted: Submitted | None = None


class ClusterFacts(BaseModel):
    """What `wait` needs to know of a cluster, beyond the status document."""

    answer_age: float | None  # seconds since the last poll began, if a controller answered it
    outage: str | None
    spec_observed: bool  # by KubeRay
    unapplied: list[str]  # the applications whose config in serveConfigV2 is not Ray's
    start_failures: dict[str, int]  # in a row, by application, where Ray gives their number
    # The settings in which Ray's config differs from the submitted one:
    differences: dict[str, list[str]]  # of each submitted application that has a config in Ray
    own_differences: list[str]  # outside the applications
    other_images: bool  # the RayService's spec is not the manifest's


class Look(BaseModel):
    """The cluster that is asked for, or those of one RayService."""

    status: Status
    facts: dict[str, ClusterFacts]  # by the cluster's key
    discovery_up: bool


def take_look(
    views: Sequence[ClusterView],
    question: Question,
    now: Moment,
    withheld: str | None = None,
    discovery_up: bool = True,
) -> Look:
    """Raises NotFoundError for an unknown cluster, and UserError unless there is just one to look at."""
    chosen = _choose([view for view in views if not view.removed], question)
    return Look(
        status=build_status(chosen, now.wall, question.application, withheld),
        facts={view.target.key: _facts(view, question.submitted, now) for view in chosen},
        discovery_up=discovery_up,
    )


def _owner(view: ClusterView) -> str:
    target = view.target
    return f"{target.namespace}/{target.service}" if target.service else target.key


def _choose(views: Sequence[ClusterView], question: Question) -> list[ClusterView]:
    # A daemon that is given a RayService's head by its address does not know the service's name.
    by_address = len(views) == 1 and views[0].target.namespace is None
    name = question.cluster or (None if by_address else question.service)
    owners = sorted({_owner(view) for view in select(views, name)})
    if not owners:
        raise UserError("The exporter watches no cluster.")
    if len(owners) > 1:
        some = ", ".join(owners[:5]) + (", ..." if len(owners) > 5 else "")
        raise UserError(f"Name one cluster or RayService with --cluster: {some}")
    return [view for view in views if _owner(view) == owners[0]]


def _facts(view: ClusterView, submitted: Submitted | None, now: Moment) -> ClusterFacts:
    polls, service = view.polls, view.target.service_state
    listed = {name: state.seen for name, state in view.state.current()}
    echoes = {name: each.echo for name, each in listed.items() if each.echo}
    start_failures = {
        name: max(member.message.start_failures or 0 for member in each.deployments.values())
        for name, each in listed.items()
        if each.deployments
    }
    differences, own_differences = {}, []
    if submitted:
        differences = {
            name: echoes[name].differences(settings)
            for name, settings in submitted.applications.items()
            if name in echoes
        }
    if submitted and (own := submitted.own):
        shows_id = any(echo.schema >= Schema.WITH_CONFIG_ID for echo in echoes.values())
        if shows_id and own.config_id != view.state.config_id:
            own_differences.append("config_id")
        # KubeRay sets the capacity itself during an incremental upgrade.
        if not service and own.target_capacity != view.state.target_capacity:
            own_differences.append("target_capacity")
    return ClusterFacts(
        answer_age=now.monotonic - polls.began if view.in_sight and polls.began is not None else None,
        outage=polls.outage.text if polls.outage else None,
        spec_observed=service.spec_observed if service else True,
        unapplied=sorted(view.state.unapplied),
        start_failures={name: count for name, count in start_failures.items() if count},
        differences=differences,
        own_differences=own_differences,
        other_images=bool(service and submitted and submitted.images and submitted.images != service.images),
    )
