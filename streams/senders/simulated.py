"""A simulated population as a live feed."""

import asyncio
import time

from loadkin.batch.population.completeness import reported_until
from loadkin.batch.simulation.population import Population
from loadkin.streams.intake.decoding import Decoder, Kind, Messages
from loadkin.streams.senders.paced import blocks, json_lines, slots_per_message
from loadkin.streams.worker import Worker


async def feed_from(population: Population, worker: Worker, pace: float) -> None:
    """Go on from where the store's readings end, at `pace` until the present and in real time from then."""
    clock = worker.store.clock
    reached = await asyncio.to_thread(reported_until, worker.store.readings.snapshot())
    slot = clock.midnight(population.first_day) if reached is None else reached
    while True:
        day = clock.day_of(slot)
        stop = clock.midnight(day + 1)
        await _submit(worker, "weather", json_lines(population.temperatures(day + 1, day + 2)))
        panels = await asyncio.to_thread(list, population.panels(day, day + 1))
        while slot < stop:
            slots, began = range(slot, min(slot + slots_per_message(pace, clock), stop)), time.monotonic()
            await asyncio.sleep(clock.micros(slots.stop) / 1e6 - time.time())
            for panel in panels:
                for block in await asyncio.to_thread(list, blocks(panel.runs(0), slots, clock, 0)):
                    await _submit(worker, "readings", block.values)
            await asyncio.sleep(began + len(slots) * clock.step / pace - time.monotonic())
            slot = slots.stop


async def _submit(worker: Worker, kind: Kind, lines: list[bytes]) -> None:
    decoder = Decoder(worker.store.clock)
    decoder.add(messages := Messages.of_lines(kind, lines))
    await worker.intake.submit(messages, decoder.take())
