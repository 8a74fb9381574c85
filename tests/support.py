"""What tests of every area need."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def need(found, why):
    """Without an outside part a test skips and says why, except in CI, where it fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    return found
