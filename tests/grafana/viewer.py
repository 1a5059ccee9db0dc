"""Sends a real Prometheus the requests that Grafana would send for a dashboard."""

import re
from dataclasses import dataclass, field, replace

from grafana.view import ANNOTATION_SIZE, View
from tests.grafana.boards import ANNOTATIONS, BOARDS, PANELS, variables
from tests.support.programs import http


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
        match = self._view(board).filled(series, self.scrape_interval)
        parameters = {"match[]": match, "start": self.start, "end": self.end}
        return self._data(http.get(f"{self.address}/api/v1/label/{label}/values", params=parameters))

    def panel(self, name, index=0):
        """The series of one of a panel's queries."""
        return self._run(name, PANELS[name]["targets"][index], PANELS[name])

    def column(self, name, title):
        """The index of the query that gives a table's column its values."""
        headings = PANELS[name]["transformations"][-1]["options"]["renameByName"]
        (field,) = [field for field, heading in headings.items() if heading == title]
        return ord(field[-1]) - ord("A")

    def annotation(self, name):
        return self._run(name, ANNOTATIONS[name], ANNOTATION_SIZE)

    def rows(self, name, *labels, index=0):
        """An instant query's values, by these labels."""
        series = self.panel(name, index)
        rows = {
            tuple(each["metric"].get(label) for label in labels): float(each["value"][1]) for each in series
        }
        assert len(rows) == len(series), f"doubled rows: {series}"
        return rows

    def _run(self, name, target, panel):
        path, form = self._view(name.split("/")[0]).request(target, panel)
        return self._data(http.post(f"{self.address}{path}", data=form))["result"]

    def _view(self, board):
        return View(BOARDS[board], self.start, self.end, self.chosen, self.scrape_interval)

    @staticmethod
    def _data(response):
        assert response.ok, response.text
        assert "warnings" not in response.json(), response.text
        return response.json()["data"]
