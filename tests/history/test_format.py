"""Every release must open what an earlier one stored. Never write a format's folder again: add one."""

import json
import shutil
from pathlib import Path

import pytest

from exporter.history import schema
from exporter.history.folder import DATABASE
from tests.history.past import START, Process, at, broken, tables
from tests.support.answers import answer, app

FIXTURES = sorted(Path(__file__).parent.glob("format-*"))
OPENED_AT = START + 1000
WORDING = ("text", "summary", "dashboard_url")


def everything(process):
    """All that the store tells, as JSON."""
    documents = {
        what: process.ask(what, since=START, limit=1000) for what in ("events", "releases", "report")
    }
    documents |= {each.id: process.history.incident(each.id, None) for each in process.incidents()}
    return {name: document.model_dump(mode="json") for name, document in documents.items()}


def like(found, expected):
    """Without the fields that a later release has added, and with the wording that was expected."""
    if isinstance(expected, dict):
        return {key: each if key in WORDING else like(found[key], each) for key, each in expected.items()}
    if isinstance(expected, list):
        return [like(*pair) for pair in zip(found, expected, strict=True)]
    return found


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    shutil.copy(request.param / DATABASE, tmp_path)
    return Process(tmp_path, OPENED_AT), json.loads((request.param / "expected.json").read_text())


def test_the_present_format_has_a_fixture():
    assert FIXTURES[-1].name == f"format-{schema.FORMAT}"


def test_all_its_history_is_read(stored):
    process, expected = stored
    assert like(everything(process), expected) == expected
    assert process.history.storage().text is None


def test_all_its_memory_is_recalled(stored):
    process, _ = stored
    (was_open,) = process.incidents(cluster="default", limit=1)
    process.watch()
    process.watch(name="store-abc", namespace="ml", service="store", role="active", look_up=tables("ALIVE"))
    process.watch(name="batch")
    hidden = answer(
        app("shop", status="DEPLOY_FAILED", release=2, message="Deploying app 'shop' failed:\nno")
    )
    process.see_each(broken(release=2), hidden, answer(actor="actor-2"))
    failing, hiding, replaced = (story.store.view for story in process.stories)
    assert failing.verdict.open_incident("shop").id == was_open.id
    assert failing.state.applications["shop"].failure.began.time == START + at(was_open.started)
    assert hiding.applications["shop"].availability == "serving"
    assert [each.kind for each in replaced.verdict.conditions] == ["missing"]
