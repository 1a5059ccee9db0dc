"""Splits clusters between processes that never talk to each other."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Shard:
    """This process's place among those that split the clusters. The default owns them all."""

    index: int = 0
    count: int = 1

    def owns(self, key: str) -> bool:
        """Rendezvous hashing: a new shard takes its share, and nothing else moves."""
        winner = max(range(self.count), key=lambda shard: hashlib.sha256(f"{shard}:{key}".encode()).digest())
        return winner == self.index
