"""A worker's memory. Left alone, the allocators keep each thread's largest commit or compaction for good."""

import ctypes
import gc
import sys

import pyarrow as pa


def tune_memory() -> None:
    """For a process that does nothing but serve. Call it after the imports."""
    # Arrow's own allocator gives back only what the calling thread has freed.
    pa.set_memory_pool(pa.system_memory_pool())
    # A fetch makes some 100,000 short-lived records, which would set off collections that free nothing.
    gc.freeze()
    gc.set_threshold(200_000)


def give_back() -> None:
    # Only glibc has this function.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
