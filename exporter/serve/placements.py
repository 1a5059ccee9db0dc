"""Where each replica runs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec


class Placement(NamedTuple):
    """What Ray says of one replica's process. It leaves all of it out until the replica has a node."""

    replica: str
    actor: str | None = None
    node: str | None = None
    node_ip: str | None = None
    pid: int | None = None
    log_file: str | None = None


class Placements(msgspec.Struct, frozen=True, gc=False):
    """Kept packed, in a third of the memory, because they are read only when a replica leaves."""

    packed: bytes = msgspec.msgpack.encode([])

    @classmethod
    def pack(cls, rows: Iterable[tuple[Any, ...]]) -> "Placements":
        """Each row begins with the fields of a Placement."""
        return cls(msgspec.msgpack.encode(list(rows)))

    def of(self, replicas: Iterable[str]) -> list[Placement]:
        rows = {row[0]: row for row in msgspec.msgpack.decode(self.packed)}
        return [Placement(*rows.get(replica, [replica])[: len(Placement._fields)]) for replica in replicas]
