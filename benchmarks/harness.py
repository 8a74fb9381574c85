"""Timing, memory and the results table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Size = Literal["small", "large"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Result:
    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    megabytes: float | None = None
    note: str = ""

    def row(self) -> str:
        against = f"{self.peer}: {self.peer_seconds:.3g} s" if self.peer_seconds else ""
        ratio = f"{self.peer_seconds / self.seconds:,.1f}x" if self.peer_seconds else ""
        memory = "" if self.megabytes is None else f"{self.megabytes:,.0f} MB"
        return f"| {self.work} | {self.seconds:.3g} s | {against} | {ratio} | {memory} | {self.note} |"


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def result(self, work: str) -> Result:
        return Result(work, self.seconds, megabytes=self.megabytes, note=f"{self.cpu_seconds:.2g} CPU s")


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several wall-clock times."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def extra_megabytes(work: Callable[[], object]) -> float:
    """How far resident memory rises during `work`. Linux only."""

    def kilobytes(name: str) -> int:
        return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    work()
    return (kilobytes("VmHWM") - before) / 1024


# A child's peak memory starts at its parent's, so a small process in between starts it and reports.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def python(*words: object) -> Usage:
    """Run Python in a new process, start-up included."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Usage(*map(float, done.stdout.split()))


def loadkin(*words: object) -> Usage:
    return python("-m", "loadkin", *words)


def kept(name: str, make: Callable[[Path], object]) -> Path:
    """An input that is made once and kept between runs, in $LOADKIN_BENCHMARK_DATA or the temp folder."""
    folder = Path(os.environ.get("LOADKIN_BENCHMARK_DATA", Path(tempfile.gettempdir(), "loadkin-benchmarks")))
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / name).exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            make(Path(scratch, name))
            Path(scratch, name).rename(folder / name)
    return folder / name
