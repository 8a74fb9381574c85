"""The limit beyond which a value is no reading at all. Screening judges the others."""

from loadkin.meters.clock import Clock

ABSURD_KW = 1_000_000.0
"""No meter draws or feeds a gigawatt. Files and live feeds reject a reading beyond it."""


def absurd_kwh(clock: Clock) -> float:
    """The largest size that one interval's reading may have."""
    return ABSURD_KW * clock.minutes / 60
