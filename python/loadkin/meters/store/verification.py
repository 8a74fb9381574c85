"""Checking the files that a table needs."""

import io
from collections.abc import Collection

import pyarrow.parquet as pq

from loadkin.meters.store.delta.log import Log
from loadkin.meters.store.delta.mending import Finding, damaged_entries
from loadkin.meters.store.delta.state import DataFile
from loadkin.meters.store.failures import DamageError, decoding, store_errors
from loadkin.meters.store.folder import FileInfo
from loadkin.meters.store.row_files import checked_bytes

_HEALTH_BYTES = 16 << 20


class Checker:
    """Checks one table. It remembers the files that it has found sound, until they change."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._sound_entries: set[FileInfo] = set()
        self._checked: dict[str, tuple[FileInfo, str | None]] = {}

    def everything(self) -> list[Finding]:
        """Reads every byte."""
        return self._findings(0, float("inf"), ())

    def health(self, suspects: Collection[str] = ()) -> list[Finding]:
        """Compares sizes, and reads only the recent log, the `suspects` and a few more of a disk's files."""
        budget = _HEALTH_BYTES if self._log.folder.local else 0
        return self._findings(self._log.last_checkpoint() or 0, budget, suspects)

    def _findings(self, since: int, budget: float, suspects: Collection[str]) -> list[Finding]:
        if len(self._sound_entries) > 10_000:
            self._sound_entries.clear()
        findings = damaged_entries(self._log, since, self._sound_entries)
        try:
            faults = self.damaged_files(budget, suspects)
        except DamageError as error:
            return findings or [Finding(error.path, error.fault)]
        return findings + [Finding(f"{self._log.uri}/{path}", fault) for path, fault in faults.items()]

    def damaged_files(self, budget: float = float("inf"), suspects: Collection[str] = ()) -> dict[str, str]:
        """The fault of each damaged file, by path. About `budget` bytes of unchecked files are read."""
        with self._log.latest() as state:
            files = [*state.files.values(), *state.kept.values()]
        with store_errors(f"read {self._log.uri}"):
            listed = {file.name: file for file in self._log.folder.list()}
        self._checked = {path: seen for path, seen in self._checked.items() if listed.get(path) == seen[0]}
        faults = {}
        # A file that was touched after it was written is read first.
        for file in sorted(
            files, key=lambda f: f.path not in listed or 1000 * listed[f.path].modified <= f.modified + 1
        ):
            if (info := listed.get(file.path)) is None:
                faults[file.path] = "is missing"
                continue
            if info.size != file.size:
                faults[file.path] = f"has {info.size:,} bytes in place of {file.size:,}"
                continue
            known = self._checked.get(file.path)
            if (known is None and budget > 0) or (file.path in suspects and not (known and known[1])):
                known = self._checked[file.path] = info, self._fault(file)
                budget -= file.size
            if known and known[1]:
                faults[file.path] = known[1]
        with self._log.latest() as state:
            return {path: fault for path, fault in faults.items() if state.needs(path)}

    def _fault(self, file: DataFile) -> str | None:
        """A file of format 1 has no checksum of the whole, so it is decoded."""
        try:
            data = checked_bytes(self._log.folder, file)
            if not file.tags.get("loadkin.checksum"):
                with decoding(file.path):
                    pq.read_table(io.BytesIO(data), page_checksum_verification=True, use_threads=False)
        except DamageError as error:
            return error.fault
        return None
