"""A call in a new process, so that its memory, its hold on the GIL and its crashes stay out of the worker.

`multiprocessing` would import the caller's script again, and would leave the child running after a kill -9.
"""

import asyncio
import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from loadkin.errors import LoadkinError

log = logging.getLogger(__name__)

Result = TypeVar("Result")


class JobError(LoadkinError):
    """The process ended without a result."""


async def run_in_child(work: Callable[[], Result]) -> Result:
    """`work` and its result must pickle. Cancelling kills the process."""
    request, pipe = await asyncio.to_thread(pickle.dumps, work), asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-Pm", __name__, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )
    assert child.stdin and child.stdout and child.stderr  # noqa: PT018
    try:
        child.stdin.write(request)
        answer, said = await asyncio.gather(child.stdout.read(), child.stderr.read())
        code = await child.wait()
    finally:
        child.stdin.close()
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    words = said.decode(errors="replace").strip()
    if code:
        raise JobError(words or f"Its process ended with code {code}.")
    if words:
        log.warning("%s", words)
    return cast(Result, await asyncio.to_thread(pickle.loads, answer))


def _main() -> None:
    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    work = pickle.load(sys.stdin.buffer)
    threading.Thread(target=end_with_parent, daemon=True).start()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        pickle.dump(work(), answers)
    except LoadkinError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main()
