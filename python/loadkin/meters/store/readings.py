"""The readings table: snapshots to read, and the three ways to change it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.transaction import AddAction, RemoveAction

from loadkin.errors import StoreError
from loadkin.meters.clock import Clock
from loadkin.meters.merge import merge
from loadkin.meters.runs import Runs, Tally, now_micros
from loadkin.meters.store.compaction import rewrite, worth_merging
from loadkin.meters.store.filesystem import file_system
from loadkin.meters.store.log import Log, exclusive
from loadkin.meters.store.segment_files import SegmentFiles
from loadkin.meters.store.segments import Arrival, Segment, listed_segments, logged_segment
from loadkin.meters.store.snapshot import Snapshot
from loadkin.meters.store.staging import Staging
from loadkin.threads import map_ahead

Marks = Callable[[Callable[[str], int | None]], Mapping[str, int]]
"""Given a look-up of the marks in the very version being committed on, returns those to set, or raises."""


@dataclass(frozen=True)
class Commit:
    version: int
    segments: list[Segment]
    periods: list[Runs]
    """The merged runs that the segments hold."""


class _OvertakenError(Exception):
    """Another compaction replaced the same segments first."""


class ReadingsTable:
    def __init__(self, log: Log, clock: Clock) -> None:
        self.log = log
        self._files = SegmentFiles(log.uri, clock)
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        with self.log.latest() as table:
            return self._snapshot_of(table)

    def append(
        self, batches: Iterable[Runs], *, source: str | Callable[[], str] = "", dry_run: bool = False
    ) -> Tally:
        """Add any amount of readings in one commit. If `batches` raises, nothing is added."""
        staging = Staging(self.snapshot())
        try:
            for runs in batches:
                staging.add(runs)
            staging.finish()
            if not all(map(self._files.exists, staging.segments)):
                raise StoreError("The import took so long that its first files expired. Import it in parts.")
        except BaseException:
            staging.abandon()
            raise
        if dry_run:
            staging.abandon()
        elif staging.segments:
            return replace(staging.tally, import_id=self._commit(staging.segments))
        return staging.tally

    def commit(self, batches: Sequence[Runs], marks: Marks | None = None) -> Commit:
        """Add readings that fit in memory, together with marks such as Kafka offsets."""
        with self.log.latest() as table:
            arrival = Arrival.after(table.version())
        kinds = ([runs for runs in batches if (runs.wraps_at is None) == kwh] for kwh in (True, False))
        periods = [runs for kind in kinds if kind for runs in merge(kind, self._files.clock).periods]
        segments = list(map_ahead(lambda runs: self._files.write(runs, arrival), periods))
        return Commit(self._commit(segments, marks=marks), segments, periods)

    def written(self, after: int, until: int) -> list[Segment] | None:
        """The segments that brought new readings in the versions after one, up to another.

        They may have been merged since, and can be read until they expire. None if the log has expired.
        """
        files, segments = file_system(self.log.uri), []
        for version in range(after + 1, until + 1):
            try:
                with files.open_input_file(f"_delta_log/{version:020}.json") as file:
                    actions = [json.loads(line).get("add") for line in file.read().splitlines()]
            except FileNotFoundError:
                return None
            segments += [
                logged_segment(add, self._files.clock) for add in actions if add and add["dataChange"]
            ]
        return segments

    def revision(self) -> int:
        """A number that grows whenever readings are taken away, so that state built on them is stale."""
        return int(self.log.properties().get("loadkin.revision", 0))

    def mark(self, name: str) -> int | None:
        with self.log.latest() as table:
            return table.transaction_version(name)

    def compact(self, *, thorough: bool = False) -> int:
        """Merge small segments, or all of each period's, and return how many were replaced.

        It changes no read, and is safe beside any other writer.
        """
        snapshot, replaced = self.snapshot(), 0
        for segments in worth_merging(snapshot, thorough=thorough):
            written = rewrite(snapshot, segments)
            try:
                self._commit(written, replacing=segments)
                replaced += len(segments)
            except _OvertakenError:
                for segment in written:
                    self._files.delete(segment)
        return replaced

    def _snapshot_of(self, table: DeltaTable) -> Snapshot:
        if self._snapshot is None or self._snapshot.version != table.version():
            segments = listed_segments(pa.table(table.get_add_actions(flatten=True)), self._files.clock)
            self._files.forget_all_but(segments)
            self._snapshot = Snapshot(self._files, table.version(), segments, revision=self.revision())
        return self._snapshot

    def _commit(
        self, segments: list[Segment], *, replacing: Sequence[Segment] = (), marks: Marks | None = None
    ) -> int:
        actions: list[AddAction | RemoveAction] = [
            *(segment.action(self._files.clock, data_change=not replacing) for segment in segments),
            *(RemoveAction(old.path, False, now_micros() // 1000, old.size, {}) for old in replacing),
        ]

        def attempt(table: DeltaTable) -> None:
            if replacing and not set(replacing) <= set(self._snapshot_of(table).segments):
                raise _OvertakenError
            properties = exclusive(dict(marks(table.transaction_version)) if marks else None)
            table.create_write_transaction(actions, "append", table.schema(), commit_properties=properties)

        return self.log.commit(attempt)
