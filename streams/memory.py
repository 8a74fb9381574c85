"""A worker's memory. Left alone, the allocators keep each thread's largest commit or compaction for good."""

import ctypes
import gc
import platform

import pyarrow as pa

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_allocators() -> None:
    """For a process that does nothing but serve. Call it first, as a thread keeps the heap that it has."""
    # Arrow's own allocator gives back only what the calling thread has freed.
    pa.set_memory_pool(pa.system_memory_pool())
    if _GLIBC:
        # With one heap for all threads, a commit reuses the last one's pages, and `give_back` reaches all.
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 16 << 20)


def collect_seldom() -> None:
    """Call it after the imports."""
    # A fetch makes some 100,000 short-lived records, which would set off collections that free nothing.
    gc.freeze()
    gc.set_threshold(200_000)


def give_back() -> None:
    # A few objects in a cycle, such as a Parquet footer's, can hold megabytes and never set off a collection.
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
