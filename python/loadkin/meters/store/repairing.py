"""Verifying a whole store, and repairing it."""

from contextlib import suppress
from typing import TYPE_CHECKING

import polars as pl
import pyarrow as pa

from loadkin.meters.store.compaction import rewrite
from loadkin.meters.store.cuts import despite_compaction
from loadkin.meters.store.delta.log import ANY_FORMAT_FILE, OWN_FILE, Log
from loadkin.meters.store.delta.mending import Finding, mend_log
from loadkin.meters.store.delta.state import SETTLED, Change, creation
from loadkin.meters.store.failures import DamageError
from loadkin.meters.store.lineage import Lineage, Swap
from loadkin.meters.store.readings import ReadingsTable
from loadkin.meters.store.schemas import all_specs
from loadkin.meters.store.segments import SCHEMA, Segment, in_order
from loadkin.meters.store.tables import Table
from loadkin.meters.store.verification import Checker

if TYPE_CHECKING:
    from loadkin.meters.store import Store


def check_store(location: str) -> list[Finding]:
    """Find all damage. This only reads, and works on a store that is too damaged to open."""
    tables = {"readings": SCHEMA.names, **{spec.name: list(spec.schema) for spec in all_specs()}}
    logs = [log for name in tables if (log := Log(f"{location}/{name}")).may_be_own(tables[name])]
    return [finding for log in logs for finding in Checker(log).everything()]


def mend_logs(location: str) -> list[Finding]:
    """Repair every table's log. This comes first, as a store whose log is damaged may not open."""
    log, first_entry = Log(f"{location}/readings"), None
    # The first entry holds the store's time zone and interval, which only a checkpoint can give back.
    with suppress(DamageError), log.latest() as state:
        first_entry = Change(metadata=state.metadata, protocol=state.protocol)
    findings = mend_log(log, first_entry, OWN_FILE.fullmatch)
    for spec in all_specs():
        if (log := Log(f"{location}/{spec.name}")).may_be_own(spec.schema):
            first_entry = creation(pl.DataFrame(schema=spec.schema).to_arrow().schema, {})
            findings += mend_log(log, first_entry, ANY_FORMAT_FILE.fullmatch)
    return findings


def mend_files(store: "Store") -> list[Finding]:
    findings: list[Finding] = []
    despite_compaction(store.readings, lambda: _mend_readings(store.readings, findings))
    return findings + [finding for table in store.tables() for finding in _mend_rows(table)]


def _mend_rows(table: Table) -> list[Finding]:
    faults = Checker(table.log).damaged_files()
    table.edit(lambda files: ([file for file in files if file.path in faults], []))
    repair = f"It was taken out, so its rows of `{table.spec.name}` are lost."
    return [Finding(f"{table.log.uri}/{path}", fault, repair) for path, fault in faults.items()]


def _mend_readings(table: ReadingsTable, findings: list[Finding]) -> None:
    table.snapshot()
    faults = Checker(table.log).damaged_files()
    for lineage in table.lineages():
        if damaged := [segment for segment in (*lineage.live, *lineage.kept) if segment.path in faults]:
            repairs = _mend_period(table, lineage, set(damaged))
            findings += [Finding(f"{table.log.uri}/{s.path}", faults[s.path], repairs[s]) for s in damaged]


def _mend_period(table: ReadingsTable, lineage: Lineage, damaged: set[Segment]) -> dict[Segment, str]:
    """Recent readings are held twice, in a merger and in its sources, so either can replace the other."""
    written: list[Segment] = []
    repairs, marks = dict.fromkeys(damaged, "It was made again from the files that it was merged from."), {}

    def salvaged(segment: Segment) -> list[Segment]:
        if segment not in damaged:
            return [segment]
        first, stop = (table.clock.time(slot) for slot in (segment.slots.start, segment.slots.stop))
        saved = _readable_part(table, segment)
        written.extend(saved)
        repairs[segment] = (
            f"{'Some' if saved else 'All'} of its readings, from {first:%Y-%m-%dT%H:%MZ} "
            f"to {stop:%Y-%m-%dT%H:%MZ}, are lost, and any values that they overwrote may be back. "
            "Import that time again."
        )
        return saved

    with table.cleaning_up(lambda: written):
        if damaged.isdisjoint(lineage.mergers):
            live = [segment for segment in lineage.live if segment in damaged]
            swap = Swap(live, new_live=[saved for segment in live for saved in salvaged(segment)])
            if lost := damaged.intersection(lineage.kept):
                swap += Swap(kept=lineage.kept)
                marks = {SETTLED: max((s.arrival.received_at for s in lineage.mergers), default=0)}
                repairs |= dict.fromkeys(
                    lost, "No reading is lost, but what was merged before cannot be undone."
                )
        else:
            sources = in_order(saved for segment in lineage.sources for saved in salvaged(segment))
            merged = rewrite(table.snapshot(), sources) if sources else []
            written += merged
            swap = Swap(lineage.live, lineage.kept, merged, sources)
        table.swap(lambda _: swap, revise=True, marks=marks)
    return repairs


def _readable_part(table: ReadingsTable, segment: Segment) -> list[Segment]:
    """The row groups whose pages pass their checksums."""
    parts = []
    with suppress(DamageError):
        for group in table.files.row_groups(segment):
            with suppress(DamageError):
                parts.append(table.files.rows(segment, group=group.index))
    return [table.files.write_rows(pa.concat_tables(parts), segment.origin)] if parts else []
