"""The pages about meters: their clusters, each household, and the feed."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
from aiohttp import web

from loadkin.batch.archive.runs import current_run
from loadkin.meters.meter_ids import normal_id
from loadkin.streams.intake.rejects import REASONS
from loadkin.web.asking import Number
from loadkin.web.display.blocks import Section
from loadkin.web.pages.frame import PATIENCE_SECONDS, Choices, Draft, page, soon
from loadkin.web.sections.clusters import NOT_FOR_AGGREGATES, clusters_section
from loadkin.web.sections.feed import feed_section, meters_section
from loadkin.web.sections.household import household_section
from loadkin.web.sections.households import LISTED, listing_section, search_section, unclustered_section
from loadkin.web.sections.intake import intake_cards, rejected_section
from loadkin.web.sections.tables import WORKING
from loadkin.web.views.absent import AbsentError
from loadkin.web.views.clusters import Members
from loadkin.web.views.feed import Feed, MeterList
from loadkin.web.views.intake import read_rejected
from loadkin.web.views.listing import Page
from loadkin.web.views.live import Views
from loadkin.web.views.selection import holds

routes = web.RouteTableDef()


class OfHouseholds(Choices):
    id: str = ""
    cluster: Number | None = None
    moved: bool = False


class OfFeed(Choices):
    meters: MeterList | None = None
    reason: str | None = None


@page(routes, "clusters", Choices)
async def clusters(views: Views, given: Choices) -> Draft:
    if views.store.settings.aggregates and await views.members.get() is None:
        return Draft(lambda: Section("Clusters", empty=NOT_FOR_AGGREGATES))
    held, run = await asyncio.gather(
        views.clusters.within(PATIENCE_SECONDS), views.run(current_run, views.store, line=given.line)
    )
    if held is None:
        return _working("Clusters")
    return Draft(lambda: clusters_section(held.value, views.store.clock, run, live=True))


@page(routes, "households", OfHouseholds)
async def households(views: Views, given: OfHouseholds) -> Draft:
    members, text = await views.members.get(), normal_id(given.id)
    if members and not text:
        return Draft(lambda: listing_section(members, given.cluster, given.offset, moved=given.moved))
    if not text:
        if (held := await views.feed.within(PATIENCE_SECONDS)) is None:
            return _working("Households")
        recent = Page.of(await views.run(_ids_holding, "", None, held.value), given.offset, LISTED)
        return Draft(lambda: unclustered_section(recent))
    home, held = await asyncio.gather(views.household(text), views.feed.within(PATIENCE_SECONDS))
    health = held.value if held else None
    if home:
        return Draft(lambda: household_section(home, views.store.clock, health))
    like = Page.of(await views.run(_ids_holding, text, members, health), given.offset, LISTED)
    status = 404 if held and not like.total else 200
    return Draft(lambda: search_section(text, like, complete=held is not None), status)


@page(routes, "feed", OfFeed)
async def feed(views: Views, given: OfFeed) -> Draft:
    clock = views.store.clock
    if (reason := given.reason) is not None:
        messages = await views.run(read_rejected, views.store, reason, given.offset, LISTED)
        if not (messages.total or reason in REASONS):
            raise AbsentError(f"No message is rejected as {reason!r}.")
        return Draft(lambda: rejected_section(reason, messages, clock))
    held, intake = await asyncio.gather(views.feed.within(PATIENCE_SECONDS), soon(views.intake))
    if held is None or intake is None:
        return _working("Feed")
    if which := given.meters:
        return Draft(lambda: meters_section(held.value, clock, which, given.offset))

    def section() -> Section:
        stored = feed_section(held.value, clock, datetime.now(UTC))
        return replace(stored, cards=[*stored.cards, *intake_cards(intake, clock)])

    return Draft(section)


def _ids_holding(text: str, members: Members | None, health: Feed | None) -> pl.DataFrame:
    """Among the meters of the newest clustering, and those that have reported lately."""
    known = [pl.Series("meter_id", dtype=pl.String)]
    if members:
        known.append(members.frame["meter_id"])
    if health:
        known += [health.meters["meter_id"], health.slight]
    return pl.concat(known).to_frame().filter(holds("meter_id", text)).unique().sort("meter_id")


def _working(title: str) -> Draft:
    return Draft(lambda: Section(title, empty=WORKING, pending=True))
