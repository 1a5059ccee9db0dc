"""The requests that Grafana would send Prometheus for a dashboard. The tests and the benchmark send them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Json = Mapping[str, Any]

ANNOTATION_SIZE: Json = {"maxDataPoints": 100}  # stands for the panel that an annotation lacks
_ROUND_STEPS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10800, 21600)
_VARIABLE = re.compile(r"\$\{(?P<braced>\w+)(?P<regex>:regex)?\}|\$(?P<bare>[a-z_]+)")


@dataclass(frozen=True)
class View:
    """A dashboard's JSON, with a time range and values for its variables."""

    board: Json
    start: float
    end: float
    chosen: Mapping[str, str]  # a variable that is not here is at "All"
    scrape_interval: int = 15

    def request(self, target: Json, panel: Json) -> tuple[str, dict[str, str | float]]:
        """The path and the form for one of a panel's queries."""
        wanted = (self.end - self.start) / panel.get("maxDataPoints", 1000)
        shortest = (
            60 * int(panel["interval"].removesuffix("m")) if "interval" in panel else self.scrape_interval
        )
        step = max(shortest, min(_ROUND_STEPS, key=lambda step: abs(step - wanted)))
        query = self.filled(target["expr"], step)
        if target.get("instant"):
            return "/api/v1/query", {"query": query, "time": self.end}
        start, end = self.start // step * step, self.end // step * step
        return "/api/v1/query_range", {"query": query, "start": start, "end": end, "step": step}

    def filled(self, query: str, step: int) -> str:
        """The query with each variable's value in its place."""
        built_in = {
            "__interval_ms": str(step * 1000),
            "__rate_interval": f"{max(step + self.scrape_interval, 4 * self.scrape_interval)}s",
        }
        everything = {each["name"]: each.get("allValue") for each in self.board["templating"]["list"]}

        def value(match: re.Match[str]) -> str:
            name = match["braced"] or match["bare"]
            if name not in self.chosen:
                return built_in.get(name) or everything[name]
            pattern = re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", self.chosen[name])
            return pattern if match["regex"] else pattern.replace("\\", "\\\\")

        return _VARIABLE.sub(value, query)
