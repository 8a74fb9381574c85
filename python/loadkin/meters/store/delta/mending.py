"""Finding damage in a table's log, and repairing it."""

from collections.abc import Callable, MutableSet
from dataclasses import dataclass

from loadkin.meters.store.delta.checkpoints import POINTER, checkpoint_name, decode_checkpoint
from loadkin.meters.store.delta.entries import copy_name, decode_entry, encode_entry, entry_name
from loadkin.meters.store.delta.log import CHECKPOINT, ENTRY, OWN_FILE, Log
from loadkin.meters.store.delta.state import REVISION, SETTLED, Change, DataFile, now_millis
from loadkin.meters.store.failures import DamageError, decoding, store_errors
from loadkin.meters.store.folder import FileInfo, Folder


@dataclass(frozen=True)
class Finding:
    path: str
    fault: str
    """Such as `is missing`."""
    repair: str | None = None
    """What was done about it."""

    def __str__(self) -> str:
        return f"{self.path} {self.fault}." + (f" {self.repair}" if self.repair else "")


def damaged_entries(log: Log, since: int = 0, sound: MutableSet[FileInfo] | None = None) -> list[Finding]:
    """The damaged entries and checkpoints from a version on. `sound` remembers those that were read."""
    with store_errors(f"read {log.uri}"):
        listed = {file.name: file for file in log.entries.list(f"{since:020}" if since else "")}
        versions = [int(found[1]) for found in map(ENTRY.fullmatch, listed) if found]
        checkpoints = sorted({int(found[1]) for found in map(CHECKPOINT.fullmatch, listed) if found})
        first = min(versions, default=0) if checkpoints or since else 0
        names = list(map(entry_name, range(first, max(versions, default=-1) + 1)))
        names += map(checkpoint_name, checkpoints[-2:])
        if not (versions or since) and any(OWN_FILE.fullmatch(file.name) for file in log.folder.list()):
            names.append(entry_name(0))
        names += [POINTER] if POINTER in listed else []
        faults = {}
        for name in names:
            if sound is None or listed.get(name) not in sound:
                if fault := _fault(log, name):
                    faults[name] = fault
                elif sound is not None and name in listed:
                    sound.add(listed[name])
        # An entry may have expired meanwhile, and a checkpoint may be only half way written.
        if "is missing" in faults.values():
            left = [file.name for file in log.entries.list() if ENTRY.fullmatch(file.name)]
            start = left[0][:20] if left and checkpoints else ""
            newest = checkpoint_name(log.last_checkpoint() or 0)
            for name in [name for name, fault in faults.items() if fault == "is missing"]:
                if name != newest and (name < start or CHECKPOINT.fullmatch(name)):
                    del faults[name]
    return [Finding(f"{log.entries.uri}/{name}", fault) for name, fault in faults.items()]


def mend_log(log: Log, first_entry: Change | None, named: Callable[[str], object]) -> list[Finding]:
    """Restore each damaged entry from its copy, or else from the files `named` like the table's own.

    `first_entry` makes the table anew, where that takes no knowledge that only the lost entry had.
    """
    findings, lost = [], []
    with store_errors(f"repair {log.uri}"):
        for found in damaged_entries(log):
            name, repair = found.path.rpartition("/")[2], None
            if name != POINTER and not _fault(log, copy_name(name), name):
                log.entries.write(name, log.entries.read(copy_name(name)))
                repair = "It was restored from its copy."
            elif not name.endswith(".json"):
                repair = _drop_checkpoint(log, name)
            elif change := first_entry if name == entry_name(0) else Change():
                log.entries.write(name, encode_entry(change))
                lost.append(int(name[:20]))
                repair = (
                    "It has no sound copy, so the files of that time that no entry names were taken back in. "
                    "If it recorded an `undo`, `forget` or `configure`, that is lost: check their results."
                )
            findings.append(Finding(found.path, found.fault, repair))
        if lost:
            _take_in_files(Log(log.uri), max(lost), named)
    return findings


def _fault(log: Log, name: str, like: str | None = None) -> str | None:
    if name == POINTER:
        return "is damaged" if log.last_checkpoint() is None else None
    decode = decode_entry if (like or name).endswith(".json") else decode_checkpoint
    try:
        with decoding(name):
            if not (data := log.entries.read(name)):
                return "is empty"
            decode(data, int(name[:20]))
    except DamageError as error:
        return error.fault
    return None


def _drop_checkpoint(log: Log, name: str) -> str | None:
    """A checkpoint only saves time, provided that the table opens without it."""
    try:
        (fresh := Log(log.uri)).version()
    except DamageError:
        return None
    log.entries.delete(name)
    if name != POINTER:
        log.entries.delete(copy_name(name))
    fresh.checkpoint()
    return "A new checkpoint took its place."


def _take_in_files(log: Log, lost: int, named: Callable[[str], object]) -> None:
    """Files written after the entry that follows the lost one cannot be its own."""
    until = _modified(log.entries, entry_name(lost + 1))
    files = [DataFile(f.name, f.size) for f in log.folder.list() if named(f.name) and f.modified <= until]
    log.commit(
        lambda state: Change(
            [file for file in files if not state.needs(file.path) and file.path not in state.removed],
            marks={REVISION: state.version + 1, SETTLED: 1000 * now_millis() + 999},
        )
    )


def _modified(folder: Folder, name: str) -> float:
    return next((file.modified for file in folder.list(name[:20]) if file.name == name), float("inf"))
