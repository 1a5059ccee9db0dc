"""The store's folder: which one is the default, and who holds it."""

import contextlib
import fcntl
import hashlib
import os
import time
from pathlib import Path

DATABASE = "history.db"
_COMPANIONS = ("-wal", "-shm", "")  # SQLite's files; the database goes last
_SET_ASIDE_KEPT = 3


def default_folder(port: int, watched: str) -> Path:
    """Each daemon has its own, named after its port and what it watches.

    If one of the two has changed, it takes over the idle folder that has the other.
    """
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    if not home.is_absolute():
        home = Path(os.path.expanduser("~/.local/state"))  # noqa: PTH111 - pathlib's raises without a home
    digest = hashlib.sha256(os.fsencode(watched)).hexdigest()[:8]
    folder = home / "ray-serve-exporter" / f"{port}-{digest}"
    with contextlib.suppress(OSError):
        if folder.exists():
            return folder
        for earlier in [*folder.parent.glob(f"*-{digest}"), *folder.parent.glob(f"{port}-*")]:
            with contextlib.suppress(OSError), contextlib.closing(Lock(earlier)):
                return earlier.rename(folder)
    return folder


class Lock:
    """Makes the folder and holds it. Raises BlockingIOError if another process does."""

    def __init__(self, folder: Path) -> None:
        for each in (*reversed(folder.parents), folder):
            if not each.is_dir():
                each.mkdir(0o700, exist_ok=True)
        self._descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise
        self._path = folder / "lock"

    @property
    def held(self) -> bool:
        """False once someone has removed or replaced the folder."""
        try:
            return os.path.samestat(os.fstat(self._descriptor), self._path.stat())
        except OSError:
            return False

    def close(self) -> None:
        os.close(self._descriptor)


def keep_private(database: Path) -> None:
    """Makes the file, whose mode SQLite gives to its other files. A volume's fsGroup widens modes."""
    with contextlib.suppress(FileExistsError):
        database.touch(0o600, exist_ok=False)
    for file in (database.with_name("lock"), *(Path(f"{database}{suffix}") for suffix in _COMPANIONS)):
        with contextlib.suppress(OSError):
            file.chmod(file.stat().st_mode & 0o700)


def set_aside(database: Path) -> str:
    """Gives the damaged file a new name, and returns that."""
    name = f"damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(2).hex()}.db"
    earlier = sorted(database.parent.glob("damaged-*.db"))
    for suffix in _COMPANIONS:
        with contextlib.suppress(FileNotFoundError):
            Path(f"{database}{suffix}").rename(database.with_name(name + suffix))
        for oldest in earlier[: 1 - _SET_ASIDE_KEPT]:
            Path(f"{oldest}{suffix}").unlink(missing_ok=True)
    return name
