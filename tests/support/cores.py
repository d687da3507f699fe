"""Counts the cores that this process may use, which in a container are not the machine's."""

import math
import os
from pathlib import Path

#: The files that hold a quota and its period, in versions 2 and 1 of Linux's control groups.
_LIMITS = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores(control_group=Path("/sys/fs/cgroup")):
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in _LIMITS:
        if (control_group / names[0]).exists():
            quota, period = " ".join((control_group / name).read_text() for name in names).split()
            if quota not in ("max", "-1"):
                return min(cores, math.ceil(int(quota) / int(period)))
    return cores
