"""The stage between the store and all that learns or scores. It turns faulty readings into gaps.

view      `Screened`: readings with the faults taken out
judge     runs the Rust rules a block of days at a time
crowds    faults that many meters share
lasting   the rules that look back further than they do: weeks of Wh or a flipped sign, and wrong newcomers
rulings   what users have excluded or included
report    `SetAside`: what was taken out, and why
"""

from loadkin.batch.population.screening.crowds import UNSETTLED_DAYS
from loadkin.batch.population.screening.report import REASONS, Cause, SetAside
from loadkin.batch.population.screening.view import Screened, screened

__all__ = ["REASONS", "UNSETTLED_DAYS", "Cause", "Screened", "SetAside", "screened"]
