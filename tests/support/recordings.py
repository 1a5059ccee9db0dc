"""Real clusters of four Ray versions, polled twice a second through one scripted life."""

import functools
import gzip
import json
from pathlib import Path

from tests.support.story import Story, page

__all__ = ["VERSIONS", "page", "polls", "replay", "serve_status", "tell"]

FOLDER = Path(__file__).parent.parent / "recordings"
VERSIONS = ("2.9.3", "2.46.0", "2.52.1", "2.61.0")


@functools.cache
def _answers(version):
    with gzip.open(FOLDER / f"ray-{version}.jsonl.gz", "rt") as lines:
        records = [json.loads(line) for line in lines]
    return [
        (each["time"], each["body"] if each["status"] == 200 else None)
        for each in records
        if "status" in each
    ]


def polls(version, every=None, offset=0):
    """(time, body or None): each recorded answer, or what a poll at this interval would have seen."""
    answers = _answers(version)
    if every is None:
        return answers
    first, last = answers[0][0] + offset, answers[-1][0]
    times = [first + step * every for step in range(int((last - first) / every) + 2)]
    return [(time, [body for at, body in answers if at <= time][-1]) for time in times]


def tell(version, every=None, offset=0, **options):
    """Yields the same Story after each poll."""
    story = Story(**options)
    for time, body in polls(version, every, offset):
        story.time = time
        yield story.see(body, after=0)


def replay(version, every=None, **options):
    for story in tell(version, every, **options):
        yield story.time, story.store


def serve_status(version):
    return json.loads((FOLDER / f"ray-{version}.serve-status.json").read_text())
