"""What tests of every area need."""

import os
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def need(found, why):
    """Without an outside part a test skips and says why, except in CI, where it fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    return found


def program(name):
    """The path of an outside program, which scripts/install-test-tools.sh installs."""
    path = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools/conda/bin")])
    return need(shutil.which(name, path=path), f"{name} is not installed")


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]
