"""Sends a real Prometheus the requests that Grafana would send for a dashboard."""

import re
from dataclasses import dataclass, field, replace

from tests.grafana.boards import ANNOTATIONS, PANELS, variables
from tests.support.programs import http

ROUND_STEPS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10800, 21600)
ANNOTATION_POINTS = 100


def _escaped(value):
    return re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", value)


@dataclass(frozen=True)
class Viewer:
    address: str
    start: float
    end: float
    chosen: dict = field(default_factory=dict)  # a variable that is not here is at "All"
    scrape_interval: int = 15

    def choosing(self, **values):
        return replace(self, chosen={**self.chosen, **values})

    def between(self, start, end):
        return replace(self, start=start, end=end)

    def at(self, end):
        return replace(self, end=end)

    def options(self, board, name):
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variables(board)[name]["query"]).groups()
        match = self._filled(board, series, self.scrape_interval)
        parameters = {"match[]": match, "start": self.start, "end": self.end}
        return self._data(http.get(f"{self.address}/api/v1/label/{label}/values", params=parameters))

    def panel(self, name, index=0):
        """The series of one of a panel's queries."""
        panel = PANELS[name]
        target = panel["targets"][index]
        return self._run(name, target["expr"], panel.get("maxDataPoints", 1000), target["instant"])

    def annotation(self, name):
        return self._run(name, ANNOTATIONS[name]["expr"], ANNOTATION_POINTS, instant=False)

    def rows(self, name, *labels, index=0):
        """An instant query's values, by these labels."""
        series = self.panel(name, index)
        rows = {
            tuple(each["metric"].get(label) for label in labels): float(each["value"][1]) for each in series
        }
        assert len(rows) == len(series), f"doubled rows: {series}"
        return rows

    def _run(self, name, query, points, instant):
        wanted = (self.end - self.start) / points
        step = max(self.scrape_interval, min(ROUND_STEPS, key=lambda step: abs(step - wanted)))
        form = {"query": self._filled(name.split("/")[0], query, step)}
        if instant:
            path, form["time"] = "query", self.end
        else:
            path = "query_range"
            form |= {"start": self.start // step * step, "end": self.end // step * step, "step": step}
        return self._data(http.post(f"{self.address}/api/v1/{path}", data=form))["result"]

    def _filled(self, board, query, step):
        built_in = {
            "__from": round(self.start * 1000),
            "__to": round(self.end * 1000),
            "__range_s": round(self.end - self.start),
            "__interval": f"{step}s",
            "__interval_ms": step * 1000,
            "__rate_interval": f"{max(step + self.scrape_interval, 4 * self.scrape_interval)}s",
        }

        def value(match):
            name = match["braced"] or match["bare"]
            if name in built_in:
                return str(built_in[name])
            if name not in self.chosen:
                return variables(board)[name]["allValue"]
            pattern = _escaped(self.chosen[name])
            return pattern if match["regex"] else pattern.replace("\\", "\\\\")

        return re.sub(r"\$\{(?P<braced>\w+)(?P<regex>:regex)?\}|\$(?P<bare>[a-z_]+)", value, query)

    @staticmethod
    def _data(response):
        assert response.ok, response.text
        assert "warnings" not in response.json(), response.text
        return response.json()["data"]
