"""The product's path from Ray's answer to the history's documents, with a clock that the test moves."""

import json
import math
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

from exporter.history.reading import History, Window
from exporter.history.recorder import Recorder, memory_key
from exporter.history.settings import StorageSettings
from exporter.history.store import Store
from tests.support.answers import answer, app, deployment
from tests.support.story import Story, refuse

START = 1_800_000_000.0
LONGEST_SILENCE = 74
TRACEBACK = (
    "The deployment failed to start 3 times in a row. Error:\nTraceback (most recent call last):\n"
    '  File "shop.py", line 3, in __init__\nConnectionError: the database is unreachable'
)


def fine(replicas="a", name="shop", **fields):
    return answer(app(name, deployment(replicas=replicas), **fields))


def broken(name="shop", message=TRACEBACK, **fields):
    model = deployment(
        replicas="", status="UNHEALTHY", trigger="HEALTH_CHECK_FAILED", target=1, message=message
    )
    return answer(app(name, model, status="UNHEALTHY", **fields))


def placed(said):
    """Gives each replica an actor, so that Ray is asked why it left."""
    for application in said["applications"].values():
        for member in application["deployments"].values():
            for replica in member["replicas"]:
                replica |= {"actor_id": f"actor-{replica['replica_id']}", "node_id": "node-1", "pid": 881}
    return said


def tables(actors, death="WORKER_DIED"):
    """Ray's look-ups, when it says the same of every actor."""

    def look_up(path):
        query = {key: value for key, (value,) in parse_qs(urlsplit(path).query).items()}
        if "/logs/" in path:
            return refuse(path)
        row = {query["filter_keys"]: query["filter_values"], "state": "ALIVE" if "/nodes" in path else actors}
        row["death_cause"] = {"reason": death} if actors == "DEAD" else None
        return json.dumps({"data": {"result": {"result": [row]}}}).encode()

    return look_up


class Process:
    """One run of the exporter. The test takes the writer's turns: one after each `see`."""

    def __init__(self, folder, time=START, **settings):
        self.folder, self.time, self._settings = folder, time, settings
        self.store = Store(StorageSettings(folder, **settings), lambda: self.time)
        self.stories = []
        self.history = History(self.store, lambda: [story.store.view for story in self.stories])
        self.write()

    def watch(self, **options):
        story = Story(listeners=[Recorder(self.store, LONGEST_SILENCE)], **options)
        story.time = self.time
        if memory := self.store.recall(memory_key(story.store.view)):
            story.store.recall(memory, story.now)
        story.store.retarget(story.store.view.target, story.now)
        self.stories.append(story)
        return story

    def see(self, *answers, after=2):
        """The first cluster gives these answers in turn."""
        for said in answers:
            self.see_each(said, after=after, write=False)
        self.write()
        return self

    def see_each(self, *answers, after=2, write=True):
        """One answer for each cluster. `...` skips one."""
        self.time += after
        for story, said in zip(self.stories or [self.watch()], answers, strict=False):
            story.time = self.time
            if said is not ...:
                story.see(said, after=0)
        if write:
            self.write()

    def write(self):
        if self.folder:
            self.store.write()
        self.store.tick()

    def restart(self, away=30, **settings):
        """What was not written is lost."""
        self.store.close()
        return Process(self.folder, self.time + away, **self._settings | settings)

    @property
    def view(self):
        return self.stories[0].store.view

    def ask(self, what, cluster=None, application=None, withheld=None, since=-math.inf, **window):
        scope = self.history.scope(cluster, application)
        return getattr(self.history, what)(scope, Window(since, **window), withheld)

    def incidents(self, **filters):
        return self.ask("incidents", **filters).incidents

    def events(self, **filters):
        return self.ask("events", **{"limit": 100_000} | filters).events

    def detail(self, withheld=None, **filters):
        return self.history.incident(self.incidents(**filters)[0].id, withheld)


def at(time):
    """Seconds since the start."""
    return time and round(time.timestamp() - START, 3)


def unix_time(shown):
    return datetime.fromisoformat(shown.replace("Z", "+00:00")).timestamp()
