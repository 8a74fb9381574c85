"""What the clustering's settings cost in time and memory: `python -m benchmarks.studies`."""

import os

from benchmarks.scale import clustering


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def sweep() -> None:
    """Time and memory of `loadkin cluster` on 25,000 meter-years."""
    row("threads", "chunk", "super-consumers", "s", "MB")
    for threads, chunk, consumers in [
        (2, 25_000, 200),
        (1, 25_000, 200),
        (2, 5000, 200),
        (2, 25_000, 50),
        (2, 25_000, 400),
    ]:
        os.environ["RAYON_NUM_THREADS"] = str(threads)
        usage = clustering(25_000, 365, "--chunk-size", chunk, "--super-consumers", consumers)
        row(threads, chunk, consumers, usage.seconds, round(usage.megabytes))


if __name__ == "__main__":
    sweep()
