"""The feed's health, as far as only the service can tell it."""

import math
from datetime import timedelta

from loadkin.meters.clock import Clock
from loadkin.streams.intake.rejects import REASONS
from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Card, Cell, Link, Table, address
from loadkin.web.sections.feed import shares_table
from loadkin.web.views.intake import INTAKE_HOURS, Intake

_WINDOW = f"in the last {INTAKE_HOURS} hours"


def intake_cards(intake: Intake, clock: Clock) -> list[Card]:
    delays = {
        f"Up to {words.duration(timedelta(seconds=edge))}" if math.isfinite(edge) else "Later": readings
        for edge, readings in intake.delays.rows()
        if readings
    }
    rejected: list[list[Cell]] = [
        [reason, REASONS.get(reason, ""), f"{messages:,}", words.local_time(last, clock)]
        for reason, messages, last in intake.rejected.rows()
    ]
    return [
        Card(
            "Time to the store",
            f"How long after its interval each live reading was stored, {_WINDOW}." * bool(delays),
            shares_table(["", "Readings"], delays) if delays else f"The service took no readings {_WINDOW}.",
            half=True,
        ),
        Card(
            "Rejected messages",
            f"By reason, {_WINDOW}. Their neighbours were kept." * bool(rejected),
            Table(["Reason", "Meaning", "Messages", "Last"], rejected, text_columns=2)
            if rejected
            else f"No message was rejected {_WINDOW}.",
            [Link("Download CSV", address("download/rejected.csv"))] * bool(rejected),
        ),
    ]
