"""The CPU time that a container allows, from Linux control groups."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

from ..maths.integers import ceil_div


def _limit(group: Path) -> int | None:
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
        with suppress(OSError, ValueError):  # absent, or "max"
            quota, period = (int(word) for f in files for word in (group / f).read_text().split())
            if quota > 0:
                return ceil_div(quota, period)
    return None


def cpu_quota(root: Path = Path("/")) -> int | None:
    """Whole CPUs under the tightest limit on this process's group or any above it."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return None
    limits = []
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            group = PurePosixPath(path.lstrip("/"))
            limits += [_limit(mount / level) for level in (group, *group.parents)]
    return min(filter(None, limits), default=None)
