"""A folder in memory, for the thousands of stores that the tests write and throw away."""

import os
import shutil

_SHARED = "/dev/shm"
_ROOM_BYTES = 2 * 2**30  # a container's has only 64 MB unless it was given more


def _is_usable():
    if not os.access(_SHARED, os.W_OK) or os.statvfs(_SHARED).f_flag & os.ST_NOEXEC:
        return False
    return shutil.disk_usage(_SHARED).free > _ROOM_BYTES


FOLDER = _SHARED if _is_usable() else None  # `tempfile` takes None for its usual folder
