"""The feed's health, as far as only the service can tell it."""

import math
from datetime import timedelta

from loadkin.meters.clock import Clock
from loadkin.streams.intake.rejects import KEEP, REASONS
from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Card, Cell, Section, Table
from loadkin.web.display.links import Link, address, download
from loadkin.web.sections.tables import page_extent, page_links, shares_table
from loadkin.web.views.intake import INTAKE_HOURS, Intake
from loadkin.web.views.listing import Page

_WINDOW, _KEPT = f"in the last {INTAKE_HOURS} hours", f"in the last {KEEP.days} days"
_NO_DELAYS = (
    f"No times were recorded {_WINDOW}. Imported files are not timed, and a worker that is killed loses "
    "those of its last seconds, though not the readings."
)


def intake_cards(intake: Intake, clock: Clock) -> list[Card]:
    return [_rejected_card(intake, clock), _delays_card(intake)]


def rejected_section(reason: str, page: Page, clock: Clock) -> Section:
    rows: list[list[Cell]] = [
        [words.local_time(at, clock), message, source if part is None else f"{source}/{part}", f"{offset:,}"]
        for at, source, part, offset, message in page.rows.select(
            "received_at", "source", "partition", "offset", "message"
        ).rows()
    ]
    card = Card(
        f"{words.count(page.total, 'message')} {_KEPT}, the newest first",
        page_extent(page),
        Table(["Received", "Message", "Source", "Offset or line"], rows, text_columns=2)
        if rows
        else "There is none.",
        [*page_links(page, address("feed", reason=reason)), download("rejected", reason=reason)],
    )
    return Section(f"Rejected as {reason}", REASONS.get(reason, ""), cards=[card])


def _delays_card(intake: Intake) -> Card:
    title = "Time to the store"
    delays = {
        f"Up to {words.duration(timedelta(seconds=edge))}" if math.isfinite(edge) else "Later": readings
        for edge, readings in intake.delays.rows()
        if readings
    }
    if not delays:
        return Card(title, "", _NO_DELAYS)
    caption = f"How long after its interval each live reading was stored, {_WINDOW}."
    return Card(title, caption, shares_table(["", "Readings"], delays))


def _rejected_card(intake: Intake, clock: Clock) -> Card:
    title = "Rejected messages"
    rows: list[list[Cell]] = [
        [
            Link(reason, address("feed", reason=reason)),
            REASONS.get(reason, ""),
            f"{messages:,}",
            f"{kept:,}",
            words.local_time(last, clock),
        ]
        for reason, messages, kept, last in intake.rejected.rows()
    ]
    if not rows:
        return Card(title, "", f"No message was rejected {_KEPT}.")
    head = ["Reason", "Meaning", f"{INTAKE_HOURS} hours", f"{KEEP.days} days", "Last"]
    caption = "Choose a reason to read its messages. Their neighbours were kept."
    return Card(title, caption, Table(head, rows, text_columns=2), [download("rejected")])
