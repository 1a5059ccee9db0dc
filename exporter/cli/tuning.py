"""Settings of the process itself. The daemon is right without them, but dearer or short of files."""

import contextlib
import ctypes
import gc
import platform
import resource

_MOST_OPEN_FILES = 65_536
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def raise_open_file_limit() -> None:
    """Lifts the soft limit to the hard one, since each cluster keeps a connection open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def tune_malloc() -> None:
    """By default glibc keeps a heap for each thread, and gets fresh pages for each large answer."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 128 * 2**20)):
            ctypes.CDLL(None).mallopt(option, value)


def tune_gc() -> None:
    """A poll or a page makes thousands of objects with no cycle among them, and would set it off."""
    gc.freeze()
    gc.set_threshold(100_000)
