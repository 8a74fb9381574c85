"""Streaming files to a broker or a running service."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from loadkin.errors import SettingError
from loadkin.meters.clock import Clock, parse_minutes
from loadkin.meters.files.source import Inputs, Source, natural_minutes
from loadkin.meters.runs import now_micros
from loadkin.meters.store.sorting import in_time_order
from loadkin.progress import progress
from loadkin.settings.checks import given_or_default
from loadkin.settings.reading import ReadSettings
from loadkin.settings.service import BrokerSettings, SendSettings
from loadkin.streams.senders.paced import Block, Pacer, blocks, slots_per_message, windows
from loadkin.web.client import Client

log = logging.getLogger(__name__)


@dataclass
class Sent:
    readings: int = 0
    messages: int = 0
    rejected: int = 0
    """Messages that a service rejected. A broker takes everything, and its workers record rejects."""

    def __str__(self) -> str:
        rejected = f", of which {self.rejected:,} were rejected" if self.rejected else ""
        return f"Sent {self.readings:,} readings in {self.messages:,} messages{rejected}."


def send(
    inputs: Inputs,
    to: str,
    *,
    reading: ReadSettings | None = None,
    sending: SendSettings | None = None,
    kafka: BrokerSettings | None = None,
) -> Sent:
    """Send files or frames in time order to `kafka://HOST:PORT` or to a service at `http://HOST:PORT`.

    The inputs are read whole first, so one that cannot be read sends nothing.
    """
    sending, began, sent = given_or_default(sending, SendSettings), now_micros(), Sent()
    with _destination(to, given_or_default(kafka, BrokerSettings)) as (clock, deliver):
        guessed = clock is None and sending.timezone is None
        clock = clock or _clock_of(inputs, reading, sending)
        check_clock(sending, clock)
        source, pacer = Source(inputs, reading, clock), Pacer(sending.pace, clock)
        with in_time_order(source, clock) as ordered, progress("Sending", ordered.slots) as advance:
            if guessed and source.account.assumed_zone:
                raise SettingError(
                    "The times have no offset, and a broker has no time zone: give --timezone."
                )
            log.info("%s", source.account.report(dry_run=True).replace("would store", "to send    "))
            if to.startswith("kafka"):
                log.info(
                    "A broker cannot check them. Unless the store's interval is %dmin, the workers reject "
                    "them all: then give --interval.",
                    clock.minutes,
                )
            for runs in ordered.periods:
                for slots in windows(runs, sending.per_message or slots_per_message(sending.pace, clock)):
                    for block in blocks(runs, slots, clock, began):
                        pacer.wait_for(slots.stop)
                        sent.rejected += deliver(block)
                        sent.readings += block.readings
                        sent.messages += len(block.values)
                    advance(len(slots))
    return sent


def check_clock(sending: SendSettings, clock: Clock) -> None:
    """`--timezone` and `--interval` describe the store, and are easily taken to describe the files."""
    if sending.timezone not in (None, clock.timezone):
        raise SettingError(
            f"--timezone is {sending.timezone}, but the store has {clock.timezone}. "
            "For the clock of the files, give --file-timezone."
        )
    if sending.interval and parse_minutes(sending.interval) != clock.minutes:
        raise SettingError(
            f"--interval is {sending.interval}, but the store has {clock.minutes}min. "
            "For the interval of the files, give --file-interval."
        )


def _clock_of(inputs: Inputs, reading: ReadSettings | None, sending: SendSettings) -> Clock:
    zone = sending.timezone or (reading and reading.file_timezone) or "UTC"
    minutes = parse_minutes(sending.interval) if sending.interval else natural_minutes(inputs, reading, zone)
    return Clock(zone, minutes)


@contextmanager
def _destination(to: str, kafka: BrokerSettings) -> Iterator[tuple[Clock | None, Callable[[Block], int]]]:
    """The store's clock, if it can be asked, and a function that sends a block and counts its rejects."""
    if not to.startswith("kafka"):
        client = Client(to)
        yield client.clock(), lambda block: client.post("readings", block.values)
        return
    from loadkin.streams.kafka.connection import Connection

    with closing(Connection(to, kafka)) as connection, connection.producing("readings") as producer:

        def deliver(block: Block) -> int:
            producer.send(zip(block.keys, block.values, strict=True))
            return 0

        yield None, deliver
