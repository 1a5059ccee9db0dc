"""What changed in a release, how far it is, and how long it took."""

import click
import pytest

from exporter.status.verbose import render_text
from tests.support.answers import answer, app, deployment
from tests.support.recordings import VERSIONS, tell
from tests.support.story import Story

DURATION = "application_last_rollout_duration_seconds"


class Releases(Story):
    """Keeps each release as its listeners last heard of it."""

    def __init__(self, *answers, **options):
        self.heard = {}
        super().__init__(*answers, listeners=[self._hear], **options)

    def _hear(self, _, news):
        self.heard.update({(each.application, each.started): each for each in news.releases})

    @property
    def results(self):
        return [each.result for each in self.heard.values()]

    @property
    def shown(self):
        return " ".join(click.unstyle(render_text(self.status(), has_history=True)).split())


def shop(release, status="RUNNING", model=None, deployed=None, **own):
    fields = {"last_deployed_time_s": deployed} if deployed else {}
    return answer(app("shop", model or deployment(), status=status, release=release, **fields), **own)


def test_a_release_has_its_changes_config_id_duration_and_result():
    story = Releases(shop(1))
    assert (story.results, story.metrics.value(DURATION)) == ([], None)
    story.see(shop(2, "DEPLOYING", deployed=story.time + 1.5, applied_config_id="9f2c1ab"))
    assert "is under way import_path: release1:app -> release2:app" in story.shown
    story.see(shop(2, applied_config_id="9f2c1ab"), after=59)
    story.see(shop(2, applied_config_id="later"))
    assert (story.results, story.metrics.value(DURATION)) == (["succeeded"], 59.5)
    assert "Release 9f2c1ab at 08:00:03Z (1m ago) succeeded after 59s" in story.shown
    assert story.status().clusters[0].recent_events[0].changes[0].after == "release2:app"


def test_a_long_release_is_shown_with_its_seconds():
    story = Releases(shop(1), shop(2, "DEPLOYING")).see(shop(2), after=117)
    assert "succeeded after 1m59s" in story.shown


@pytest.mark.parametrize(("skew", "seconds"), [(-3600, 4), (3600, 2)])
def test_a_head_with_a_wrong_clock_moves_a_duration_by_a_poll_at_most(skew, seconds):
    story = Releases(shop(1))
    story.see(shop(2, "DEPLOYING", deployed=story.time + skew), shop(2))
    assert story.metrics.value(DURATION) == seconds


def test_an_unchanged_config_and_a_controller_restart_are_no_release():
    story = Releases(shop(1), shop(1, "DEPLOYING", deployed=1_800_000_003), shop(1))
    model = deployment("Model", {"a": "RECOVERING"}, "UPDATING", num_running_replicas_at_target_version=0)
    story.see(shop(1, "DEPLOYING", model, worker="2"))
    assert (story.results, "new release" in story.shown) == ([], False)


def test_a_failed_release_leaves_the_last_duration_and_a_retry_can_mend_it():
    story = Releases(shop(1), shop(2, "DEPLOYING"), shop(2), shop(3, "DEPLOYING"), shop(3, "DEPLOY_FAILED"))
    assert (story.results, story.metrics.value(DURATION)) == (["succeeded", "failed"], 4)
    story.see(shop(3, "DEPLOYING"))
    assert "shop failed to deploy 2s ago" in story.shown
    assert story.see(shop(3)).results == ["succeeded", "succeeded"]


@pytest.mark.parametrize(
    ("then", "results"),
    [(shop(3), ["cancelled", "succeeded"]), (shop(2, "DELETING"), ["cancelled"]), (answer(), ["cancelled"])],
    ids=["overtaken", "deleting", "gone"],
)
def test_a_release_that_gets_no_result_is_cancelled(then, results):
    assert Releases(shop(1), shop(2, "DEPLOYING"), then).results == results


def test_a_new_application_is_a_first_release_without_changes():
    (release,) = Releases(answer(), shop(1, "DEPLOYING"), shop(1)).heard.values()
    assert (release.first, release.changes, release.result) == (True, (), "succeeded")


@pytest.mark.parametrize(("versions", "releases"), [(("a", "a", "b"), 1), ((None, None, None), 0)])
def test_a_serve_run_redeploy_counts_where_ray_gives_versions(versions, releases):
    def notebook(version):
        fields = {"source": "imperative", "deployed_app_config": None}
        return answer(app("n", deployment(target_version=version), **fields), applied_config_id="of-others")

    story = Releases(*map(notebook, versions), api_type="all")
    assert [each.config_id for each in story.heard.values()] == [None] * releases
    assert story.events.get("n", {}).get("redeployed", 0) == releases


@pytest.mark.parametrize(
    ("updated", "running", "words"),
    [
        (0, "abcde", "0 of 5 on the new release; the old one still serves"),
        (2, "abcd", "2 of 5 on the new release; the old one still serves"),
        (4, "abcd", "4 of 5 on the new release Summary"),
        (None, "abcd", "4/5 running, rolling out Summary"),
    ],
)
def test_how_far_is_shown_only_where_ray_lets_it_be_known(updated, running, words):
    model = deployment("Model", running, "UPDATING", target=5, num_running_replicas_at_target_version=updated)
    story = Releases(shop(2, "DEPLOYING", model))
    assert words in story.shown
    assert story.metrics.value("deployment_updated_replicas") == updated


def test_a_replicas_start_is_timed():
    def model(state):
        return shop(1, model=deployment("Model", {"a": "RUNNING", "b": state}))

    story = Releases(shop(1), model("STARTING")).see(model("RUNNING"), after=75)
    assert story.status().clusters[0].applications[0].deployments[0].last_start_seconds == 75
    assert story.metrics.value("deployment_last_replica_start_duration_seconds") == 75
    assert "The last replica took 1m15s to start" in story.shown


@pytest.mark.parametrize("version", VERSIONS)
def test_the_recorded_releases(version):
    heard = {}

    def hear(_, news):
        heard.update({(each.application, each.first): each for each in news.releases})

    *_, story = tell(version, listeners=[hear])
    assert [key for key in heard if not key[1]] == [("shop", False)]
    redeploy = heard["shop", False]
    assert (redeploy.result, 0 < redeploy.ended - redeploy.started < 60) == ("succeeded", True)
    assert "deployments.Ranker.num_replicas" in [change.path for change in redeploy.changes]
    assert {heard[name, True].result for name in ("bad-import", "bad-init")} == {"failed"}
    assert heard["starved", True].result in ("in_progress", "cancelled")
    assert "CANARY" not in repr(heard) + story.text
