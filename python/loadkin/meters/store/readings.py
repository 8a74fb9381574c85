"""The readings table: snapshots to read, and the commits that change it."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from loadkin.errors import StoreError
from loadkin.meters.clock import Clock
from loadkin.meters.merge import merge
from loadkin.meters.runs import Runs, Tally
from loadkin.meters.store.admission import Admission
from loadkin.meters.store.adoption import adopt
from loadkin.meters.store.compaction import for_each
from loadkin.meters.store.delta.cleanup import KEEP_REPLACED, discard
from loadkin.meters.store.delta.log import Log, UncertainCommitError
from loadkin.meters.store.delta.state import REVISION, Change, DataFile, State, removal
from loadkin.meters.store.erasures import ERASURES, Erasures
from loadkin.meters.store.failures import ReplacedError
from loadkin.meters.store.lineage import Lineage, Swap, lineages
from loadkin.meters.store.properties import stored_settings
from loadkin.meters.store.segment_files import SegmentFiles
from loadkin.meters.store.segment_rows import numbers
from loadkin.meters.store.segments import Arrival, Segment, in_order
from loadkin.meters.store.snapshot import Snapshot
from loadkin.meters.store.staging import Staging

if TYPE_CHECKING:
    from loadkin.meters.store.imports import Imports

Marks = Callable[[Callable[[str], int | None]], Mapping[str, int]]
"""Given a look-up of the marks in the very version being committed on, returns those to set, or raises."""

# With room to spare, so that no file expires between an import's last look at it and the commit.
_LONGEST_IMPORT_SECONDS = 0.95 * KEEP_REPLACED.total_seconds()


@dataclass(frozen=True)
class Commit:
    version: int
    segments: list[Segment]
    periods: list[Runs]
    """The merged runs that the segments hold."""
    dropped: Tally
    """The readings that had expired or were of erased households."""


class ReadingsTable:
    def __init__(self, log: Log, clock: Clock, imports: Callable[[], "Imports"]) -> None:
        self.log, self.clock, self._imports = log, clock, imports
        self.files = SegmentFiles(log.uri, clock)
        self.erasures = Erasures(log)
        self._snapshot = Snapshot(self.files, -1, [])

    def snapshot(self) -> Snapshot:
        while True:
            with self.log.latest() as state:
                if self._snapshot.version == state.version:
                    return self._snapshot
                if not (foreign := [file for file in state.files.values() if not file.tags]):
                    known = {segment.path: segment for segment in self._snapshot.segments}
                    segments = in_order(
                        known.get(path) or Segment.of(file) for path, file in state.files.items()
                    )
                    self.files.forget_all_but(segments)
                    revision = state.marks.get(REVISION, 0)
                    self._snapshot = Snapshot(self.files, state.version, segments, revision=revision)
                    return self._snapshot
            self._adopt(foreign)

    def lineages(self) -> list[Lineage]:
        self.snapshot()
        with self.log.latest() as state:
            return lineages(state, self.clock)

    def append(
        self, batches: Iterable[Runs], *, source: str | Callable[[], str] = "", dry_run: bool = False
    ) -> Tally:
        """Add any amount of readings in one commit, as an import. If `batches` raises, nothing is added."""
        began, admission, staging = time.time(), self._admission(), Staging(self.snapshot())
        number = None

        def attempt(state: State) -> Change:
            nonlocal number
            if time.time() - began > _LONGEST_IMPORT_SECONDS:
                raise StoreError("The import took nearly a day, so nothing was stored. Import it in parts.")
            erased = state.marks.get(ERASURES, 0) != admission.erasures_seen
            if not all(self.files.folder.exists(segment.path) for segment in staging.segments) or (
                erased and any(map(self.holds_erased, staging.segments))
            ):
                raise ReplacedError(
                    "The import's files were erased or expired while it ran. Nothing was stored."
                )
            number, marks = self._imports().record(state, staging.arrival.received_at, described, tally)
            return Change([segment.file(self.clock) for segment in staging.segments], marks=marks)

        with self.cleaning_up(lambda: staging.segments):
            for runs in batches:
                staging.add(admission.admit(runs))
            staging.finish()
            tally = staging.tally + admission.dropped
            if dry_run:
                staging.abandon()
            elif staging.segments:
                described = source if isinstance(source, str) else source()
                self.log.commit(attempt)
        return replace(tally, import_id=number)

    def commit(self, batches: Sequence[Runs], marks: Marks | None = None) -> Commit:
        """Add live readings that fit in memory, together with marks such as Kafka offsets."""
        while True:
            admission, arrival = self._admission(), Arrival.after(self.log.version())
            admitted = [admission.admit(runs) for runs in batches]
            kinds = ([runs for runs in admitted if (runs.wraps_at is None) == kwh] for kwh in (True, False))
            periods = [runs for kind in kinds if kind for runs in merge(kind, self.clock).periods]
            try:
                version, segments = self._write_live(periods, arrival, marks, admission.erasures_seen)
            except ReplacedError:
                continue
            return Commit(version, segments, periods, admission.dropped)

    def swap(
        self, plan: Callable[[State], Swap], *, revise: bool = False, marks: Mapping[str, int] | None = None
    ) -> None:
        """Commit a swap, or raise `ReplacedError`. With `revise`, it takes readings away."""

        def attempt(state: State) -> Change:
            swap = plan(state)
            if not (
                all(segment.path in state.files for segment in swap.live)
                and all(segment.path in state.kept for segment in swap.kept)
                and all(self.files.folder.exists(segment.path) for segment in swap.written)
            ):
                raise ReplacedError("Another process changed the same files first.")
            staying = {segment.path for segment in (*swap.new_live, *swap.new_kept)}
            return Change(
                [segment.file(self.clock) for segment in swap.new_live],
                removal([s.path for s in (*swap.live, *swap.kept) if s.path not in staying]),
                [segment.file(self.clock) for segment in swap.new_kept],
                {**(marks or {}), **({REVISION: state.version + 1} if revise else {})},
                data_change=revise,
            )

        self.log.commit(attempt)

    @contextmanager
    def cleaning_up(self, written: Callable[[], Iterable[Segment]]) -> Iterator[None]:
        """If the block fails, the files that it has written and not committed are deleted."""
        try:
            yield
        except UncertainCommitError:
            raise
        except BaseException:
            discard(self.log, [segment.path for segment in written()])
            raise

    def written(self, after: int, until: int) -> list[Segment] | None:
        """The segments that brought new readings in the versions after one, up to another.

        They may have been merged since, and can be read until they expire. None if the log has expired, or if
        readings have been taken away since.
        """
        if self.revision() > after:
            return None
        segments: list[Segment] = []
        for version in range(after + 1, until + 1):
            if (change := self.log.entry(version)) is None:
                return None
            if not (change.removed or change.kept):
                segments += map(Segment.of, change.added)
        return segments

    def revision(self) -> int:
        """A number that grows whenever readings are taken away, so that state built on them is stale."""
        return self.mark(REVISION) or 0

    def mark(self, name: str) -> int | None:
        return self.log.mark(name)

    def holds_erased(self, segment: Segment) -> bool:
        rows = self.files.rows(segment, ["meter_id", "start"])
        meters = rows["meter_id"].to_pylist()
        erased = self.erasures.times(set(meters))
        starts = zip(meters, numbers(rows, "start").tolist(), strict=True)
        return any(start < erased[meter] for meter, start in starts if meter in erased)

    def _admission(self) -> Admission:
        with self.log.latest() as state:
            return Admission(self.erasures, stored_settings(state.properties), self.clock)

    def _write_live(
        self, periods: list[Runs], arrival: Arrival, marks: Marks | None, erasures_seen: int
    ) -> tuple[int, list[Segment]]:
        segments: list[Segment] = []

        def attempt(state: State) -> Change:
            if state.marks.get(ERASURES, 0) != erasures_seen:
                raise ReplacedError("A household has been erased since the readings were admitted.")
            files = [segment.file(self.clock) for segment in segments]
            return Change(files, marks=marks(state.marks.get) if marks else {})

        with self.cleaning_up(lambda: segments):
            for_each(lambda runs: segments.append(self.files.write(runs, arrival, "live")), periods)
            return self.log.commit(attempt), segments

    def _adopt(self, foreign: list[DataFile]) -> None:
        segments: list[Segment] = []

        def attempt(state: State) -> Change | None:
            if any(state.files.get(file.path) != file for file in foreign):
                return None
            gone = {file.path for file in foreign} - {segment.path for segment in segments}
            added = [segment.file(self.clock) for segment in segments]
            return Change(
                added, removal(sorted(gone)), marks={REVISION: state.version + 1}, data_change=False
            )

        try:
            for_each(lambda file: segments.extend(adopt(self.files, file)), foreign)
            self.log.commit(attempt)
        except UncertainCommitError:
            segments = []
            raise
        finally:
            discard(self.log, [segment.path for segment in segments])
