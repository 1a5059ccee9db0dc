"""`make bench` runs every part; `make bench ARGS="shapes fleet"` runs some. Needs Linux."""

import resource
import sys
from collections.abc import Callable

from benchmarks.fleets import fleet, https, hung, ingress, scraped
from benchmarks.history import history
from benchmarks.one_cluster import defaults, secrets, shapes
from benchmarks.pages import pages
from benchmarks.panels import panels
from benchmarks.rules import rules
from benchmarks.status import real_ray, views
from benchmarks.waiting import waiting

_OF_THE_DAEMON = shapes, secrets, defaults, fleet, https, ingress, hung, scraped
_OF_ITS_READERS = views, real_ray, waiting, history, pages, rules, panels
PARTS: dict[str, Callable[[], None]] = {part.__name__: part for part in (*_OF_THE_DAEMON, *_OF_ITS_READERS)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"There is no part {', '.join(unknown)}; the parts are {', '.join(PARTS)}.")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
