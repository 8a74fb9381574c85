"""A simulated population as a live feed."""

import asyncio
import time
from contextlib import suppress

from loadkin.batch.population.completeness import reported_until
from loadkin.batch.simulation.population import Population
from loadkin.errors import LoadkinError
from loadkin.streams.intake.decoding import Decoder
from loadkin.streams.intake.messages import Kind, Messages
from loadkin.streams.senders.paced import blocks, json_lines, slots_per_message
from loadkin.streams.worker import Worker

_RETRY_SECONDS = 5


async def feed_from(population: Population, worker: Worker, pace: float | None) -> None:
    """Go on from where the store's readings end: at `pace` until the present, and in real time from then.

    Each reading is sent when its interval has ended, and each day's weather on the day before.
    """
    clock = worker.store.clock
    reached = await asyncio.to_thread(reported_until, worker.store.readings.snapshot())
    slot = clock.midnight(population.first_day) if reached is None else reached
    while True:
        day = clock.day_of(slot)
        stop = clock.midnight(day + 1)
        await _submit(worker, "weather", json_lines(population.weather(day, day + 2)))
        panels = await asyncio.to_thread(list, population.panels(day, day + 1))
        while slot < stop:
            await asyncio.sleep(clock.micros(slot + 1) / 1e6 - time.time())
            ended, began = max(clock.slot_at(int(time.time() * 1e6)), slot + 1), time.monotonic()
            slots = range(slot, min(slot + slots_per_message(pace, clock), stop, ended))
            for panel in panels:
                for block in await asyncio.to_thread(list, blocks(panel.runs(0), slots, clock, 0)):
                    await _submit(worker, "readings", block.values)
            if pace:
                await asyncio.sleep(began + len(slots) * clock.step / pace - time.monotonic())
            slot = slots.stop


async def _submit(worker: Worker, kind: Kind, lines: list[bytes]) -> None:
    decoder = Decoder(worker.store.clock)
    decoder.add(messages := Messages.of_lines(kind, b"\n".join(lines)))
    batch = decoder.take()
    while True:
        # The health check says why the store or the broker refuses.
        with suppress(LoadkinError):
            return await worker.source.submit(messages, batch)
        await asyncio.sleep(_RETRY_SECONDS)
