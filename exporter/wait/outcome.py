"""How a release stands. `wait -o json` prints the last Outcome."""

from typing import Literal

from pydantic import BaseModel

from exporter.status.document import Change
from exporter.verdict.model import Availability

Result = Literal["succeeded", "failed", "waiting", "timed_out"]


class ApplicationOutcome(BaseModel):
    """One application that is waited for."""

    name: str
    result: Result
    text: str
    status: str | None = None  # Ray's; None if Ray does not list it
    availability: Availability | None = None
    deployment: str | None = None  # the one at fault
    reason: str | None = None
    exception: str | None = None
    error: str | None = None
    still_serves: bool | None = None  # after a failure, if that is known
    serving_text: str | None = None
    changes: list[Change] = []


class Outcome(BaseModel):
    """The release as a whole."""

    result: Result
    text: str = ""  # what holds it up or failed it, other than an application
    cluster: str | None = None
    seconds: float = 0
    applications: list[ApplicationOutcome] = []

    def time_out(self) -> None:
        """Ends the wait. A deploy that Ray still calls failed has failed, whatever Ray goes on trying."""
        for each in self.applications:
            if each.result == "waiting":
                each.result = "failed" if each.status == "DEPLOY_FAILED" and each.reason else "timed_out"
        self.result = "failed" if any(each.result == "failed" for each in self.applications) else "timed_out"
