"""Recordings of clusters of several nodes, in which replicas end in every way."""

import gzip
import json
from urllib.parse import parse_qs, urlsplit

from exporter.errors import FetchError
from tests.support.recordings import FOLDER
from tests.support.story import Story, refuse

VERSIONS = ("2.9.3", "2.61.0")


class RecordedLookups:
    """Answers as Ray did once the present action was over."""

    def __init__(self, version):
        with gzip.open(FOLDER / f"deaths/ray-{version}.lookups.json.gz") as file:
            self._entries = json.load(file)
        self.action, self.asked = None, []

    def __call__(self, path):
        self.asked.append(path)
        for entry in self._entries:
            for answer in entry["answers"] if entry["action"] == self.action else ():
                if _subject(answer["path"]) == _subject(path) and answer["status"] == 200:
                    return answer["body"].encode()
        raise FetchError("http_error", "it answered HTTP 404")


def _subject(path):
    query = parse_qs(urlsplit(path).query)
    return query.get("filter_values") or query["filename"]


def tell(version, with_lookups=True):
    """Yields the latest action and the same Story after each answer."""
    lookups = RecordedLookups(version)
    story, body = None, None
    with gzip.open(FOLDER / f"deaths/ray-{version}.jsonl.gz", "rt") as lines:
        for record in map(json.loads, lines):
            if "action" in record:
                lookups.action = record["action"]
                continue
            story = story or Story(look_up=lookups if with_lookups else refuse, time=record["time"])
            while story.time + 2 < record["time"]:  # repeats were not recorded
                yield lookups.action, story.see(body)
            body = record["body"] if record["status"] == 200 else None
            yield lookups.action, story.see(body, after=record["time"] - story.time)
