"""How much of this machine a model may use."""

import os


def thread_count() -> int:
    """``OMP_NUM_THREADS`` if set, else the cores that this process may use."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested):
        return int(requested)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
