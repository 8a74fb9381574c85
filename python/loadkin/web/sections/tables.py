"""Tables and sentences that several pages have."""

from loadkin.batch.population.screening import SetAside
from loadkin.batch.population.screening.report import WORDS
from loadkin.meters.clock import Clock
from loadkin.web.display import wording as words
from loadkin.web.display.blocks import Bar, Cell, Table
from loadkin.web.display.links import Address, Link, address, earlier, later
from loadkin.web.views.listing import Page

WORKING = "This is being worked out from the store, and will appear in a moment."


def meter_link(meter_id: str) -> Link:
    return Link(meter_id, address("households", id=meter_id))


def page_links(page: Page, here: Address) -> list[Link]:
    links = []
    if page.offset:
        links.append(earlier("Previous", here.changed(offset=max(page.offset - page.size, 0))))
    if page.offset + page.size < page.total:
        links.append(later("Next", here.changed(offset=page.offset + page.size)))
    return links


def page_extent(page: Page) -> str:
    """Empty if the page has all the rows."""
    if len(page.rows) == page.total:
        return ""
    return f"{page.offset + 1:,} to {page.offset + len(page.rows):,} of {page.total:,}."


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def shares_table(head: list[str], counts: dict[str, int]) -> Table:
    total = sum(counts.values())
    rows: list[list[Cell]] = [
        [name, f"{size:,}", Bar(words.percent(size / total), size / total)] for name, size in counts.items()
    ]
    return Table([*head, "Share"], rows)


def reason_name(reason: str) -> str:
    """Why screening set readings aside."""
    return words.capital(WORDS.get(reason, reason))


def share_set_aside(share: float) -> str:
    return "under 0.01%" if 0 < share < 0.0001 else words.percent(share, 2)


def set_aside_table(set_aside: SetAside, clock: Clock, *, named: bool) -> Table | str:
    """Only a table that is `named` gives a meter's ID."""
    rows: list[list[Cell]] = [
        [
            reason_name(cause.reason),
            share_set_aside(cause.share),
            f"{len(cause.meters):,}",
            words.local_time(clock.time(cause.first), clock),
            words.local_time(clock.time(cause.stop), clock),
            *([meter_link(cause.meters[0])] if named else []),
        ]
        for cause in set_aside.reasons
    ]
    head = ["Reason", "Share of energy", "Meters", "From", "To", *(["Most affected"] if named else [])]
    return Table(head, rows) if rows else "Nothing was set aside."
