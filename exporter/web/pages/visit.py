"""One request for a page: who asks, when, and for which part of each list."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Request

from exporter.history.reading import CURSOR
from exporter.tracking import clock
from exporter.web.access import Withheld

_NUMBER = re.compile(r"[0-9]{1,10}(\.[0-9]{1,9})?")
_Item = TypeVar("_Item")
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Paged(Generic[_Row]):
    """The rows that a page shows of a longer list."""

    rows: list[_Row]
    skipped: int
    total: int
    previous_url: str | None
    next_url: str | None


@dataclass(frozen=True)
class Visit:
    """`withheld` is the reason to leave Ray's free text out, if there is one."""

    request: Request
    withheld: str | None = None
    now: clock.Moment = field(default_factory=clock.now)

    @property
    def messages(self) -> bool:
        return self.withheld is None

    @property
    def root(self) -> str:
        """Leads from this page to `/`. It is relative, so that it holds under a proxy's prefix."""
        depth: int = self.request.scope["raw_path"].count(b"/") - 1
        return "../" * depth or "./"

    @property
    def cursor(self) -> str | None:
        """Where a page of history begins. With a mangled one, that is the newest."""
        text = self.request.query_params.get("cursor", "")
        return text if re.fullmatch(CURSOR, text) else None

    def number(self, name: str, default: float) -> float:
        """That parameter, unless it is absent or no number."""
        text = self.request.query_params.get(name, "")
        return float(text) if _NUMBER.fullmatch(text) else default

    def url_with(self, **parameters: object) -> str:
        """This page's address, with those parameters changed. None takes one away."""
        merged = {**self.request.query_params, **parameters}
        return "?" + urlencode({name: value for name, value in merged.items() if value is not None})

    def paged(
        self, name: str, items: Sequence[_Item], size: int, build: Callable[[_Item], _Row]
    ) -> Paged[_Row]:
        """The parameter `name` says which page. A list shrinks, so a number past its end means its last."""
        last = max(0, len(items) - 1) // size + 1
        asked = max(1, int(self.number(name, 1)))
        number = min(asked, last)
        skipped = (number - 1) * size
        return Paged(
            rows=[build(item) for item in items[skipped : skipped + size]],
            skipped=skipped,
            total=len(items),
            previous_url=self.url_with(**{name: number - 1}) + f"#{name}" if number > 1 else None,
            next_url=self.url_with(**{name: number + 1}) + f"#{name}" if number < last else None,
        )


async def _admit(request: Request, withheld: Withheld) -> Visit:
    return Visit(request, withheld)


# A visit by someone who may read the status.
Admitted = Annotated[Visit, Depends(_admit)]
