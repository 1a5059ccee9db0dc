"""The --storage. flags."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StorageSettings:
    """The defaults keep history in memory."""

    folder: Path | None = None
    required: bool = False  # the user named the folder, so the start ends if it cannot be used
    retention: float = 30 * 86_400
    max_size: int = 512 * 2**20
