"""Times each panel's queries for 1,000 deployments: python -m tests.grafana.measure [HOURS]."""

import statistics
import sys
import tempfile
import timeit
from pathlib import Path

from tests.grafana.boards import PANELS
from tests.grafana.history import EPOCH, Cluster, backfilled, scripted
from tests.grafana.viewer import Viewer
from tests.support.answers import answer, app, deployment


def cluster(number, seconds):
    """Four applications of five deployments, all rolled out anew every half hour."""

    def release(start):
        deployments = [deployment(f"Model{index}", [f"{index}-{start}"]) for index in range(5)]
        return answer(*(app(f"app{number}-{index}", *deployments, release=start) for index in range(4)))

    starts = [0, *range(30 * number + 30, seconds, 1800)]
    return Cluster({start: release(start) for start in starts}, {"name": f"cluster{number}"})


def seconds_for(viewer, name):
    def load():
        for index in range(len(PANELS[name]["targets"])):
            viewer.panel(name, index)

    return statistics.median(timeit.repeat(load, number=1, repeat=3))


def main(hours=3):
    end = int(hours) * 3600
    lines = scripted("fleet", *(cluster(number, end) for number in range(50)), stop=end)
    with tempfile.TemporaryDirectory() as folder, backfilled(Path(folder), lines) as address:
        print(f"{'':40}{'1 h':>8}{f'{hours} h':>8}")
        for name in PANELS:
            chosen = {"application": "app0-0"} if name.startswith("application/") else {}
            ranges = [Viewer(address, EPOCH + start, EPOCH + end - 5, chosen) for start in (end - 3600, 0)]
            print(
                f"{name:40}" + "".join(f"{seconds_for(viewer, name):8.2f}" for viewer in ranges), flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
