"""The memory that is left, in a container or a batch job too.

psutil knows only the host's. Dask reads only the topmost control group, and SLURM's are nested.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OUR_GROUPS, ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for versions 2 and 1: the limits, and the use that is no cache of files.
NAMES = {
    "": (("memory.max", "memory.high"), "anon"),
    "memory": (("memory.limit_in_bytes",), "total_rss"),
}


def free_gib() -> float:
    return float(min([psutil.virtual_memory().available, *_left_in_groups()]) / 2**30)


def _left_in_groups() -> Iterator[int]:
    for line in OUR_GROUPS.read_text().splitlines() if OUR_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in NAMES:
            ours = Path(path.lstrip("/"))
            for group in (ours, *ours.parents):
                yield from _left_in(ALL_GROUPS / controller / group, *NAMES[controller])


def _left_in(group: Path, limits: tuple[str, ...], use: str) -> Iterator[int]:
    for limit in limits:
        with suppress(OSError, ValueError):  # No such group in here, or the limit is "max".
            uses = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
            yield int((group / limit).read_text()) - int(uses.get(use, 0))
