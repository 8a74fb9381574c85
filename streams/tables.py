"""Former homes of the service's tables."""

from loadkin.meters.store.schemas.service import FEED, JOINERS, REJECTED
from loadkin.streams.intake.rejects import KEEP, REASONS

__all__ = ["FEED", "JOINERS", "KEEP", "REASONS", "REJECTED"]
