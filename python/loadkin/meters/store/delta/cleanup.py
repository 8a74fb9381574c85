"""Deleting what a table no longer needs. Only files that loadkin wrote are ever deleted."""

import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile

from loadkin.errors import StoreError
from loadkin.meters.store.delta.checkpoints import checkpoint_name, decode_checkpoint
from loadkin.meters.store.delta.entries import copy_name, decode_entry, encode_entry, is_own_entry
from loadkin.meters.store.delta.log import CHECKPOINT, CHECKPOINT_EVERY, ENTRY, OWN_FILE, Log
from loadkin.meters.store.delta.mending import damaged_entries
from loadkin.meters.store.failures import DamageError, decoding, store_errors
from loadkin.meters.store.folder import DRAFT, Folder

KEEP_REPLACED = timedelta(hours=24)
"""How long a replaced file stays for jobs that still read an older version."""
_KEEP_ENTRIES = timedelta(days=2)
_UNFINISHED = re.compile(r"_commit_[0-9a-f-]{36}\.json\.tmp|\d{20}\.[a-z.]+#\d+")
_KEEP_DRAFTS = timedelta(hours=1)


@dataclass(frozen=True)
class Unused:
    name: str
    since: float
    replaced: bool
    """If not, the log does not know it: its commit failed, or is yet to come."""


def unused_files(log: Log, *, named: Callable[[str], object] = OWN_FILE.fullmatch) -> list[Unused]:
    """The files that commits have removed, and those `named` like loadkin's that no commit added."""
    listed = log.folder.list()
    with log.latest() as state:
        return [
            Unused(file.name, state.removed[file.name] / 1000, True)
            if file.name in state.removed
            else Unused(file.name, file.modified, False)
            for file in listed
            if file.name in state.removed or (named(file.name) and not state.needs(file.name))
        ]


def expire(log: Log, keep: timedelta = KEEP_REPLACED) -> int:
    """Delete the files that have been unused for `keep`, and old entries. It needs no room on the disk."""
    with store_errors(f"delete old files of {log.uri}"):
        oldest = time.time() - keep.total_seconds()
        old = [file for file in unused_files(log) if file.since <= oldest]
        # A file that the log does not know may be the only trace of a damaged entry.
        if any(not file.replaced for file in old) and damaged_entries(log):
            return _delete(log.folder, [file.name for file in old if file.replaced])
        for folder in (log.folder, log.entries):
            delete_drafts(folder, min(keep, _KEEP_DRAFTS))
        deleted = _delete(log.folder, [file.name for file in old])
        _expire_entries(log)
        return deleted


def delete_drafts(folder: Folder, keep: timedelta = timedelta(0)) -> None:
    oldest = time.time() - keep.total_seconds() if keep else float("inf")
    if folder.local:
        _delete(folder, [f.name for f in folder.list() if DRAFT.fullmatch(f.name) and f.modified < oldest])


def discard(log: Log, names: Iterable[str]) -> None:
    """Delete the files of a write that failed, unless it did commit. Any that stay expire later."""
    with suppress(OSError, StoreError), log.latest() as state:
        _delete(log.folder, [name for name in names if not state.needs(name) and name not in state.removed])


def clean_log(log: Log) -> None:
    """Leave no meter ID in the log. loadkin writes none there, but format 1 and other programs do."""
    with store_errors(f"write to {log.uri}"):
        listed = log.entries.list()
        names = {file.name for file in listed}
        uncopied = [name for name in sorted(names) if name[:20].isdecimal() and copy_name(name) not in names]
        for name in (name for name in uncopied if name.endswith(".json") and ENTRY.fullmatch(name)):
            with decoding(f"{log.entries.uri}/{name}"):
                data = log.entries.read(name)
                change = decode_entry(data, int(name[:20]))
            if not is_own_entry(data):
                log.entries.write(name, data := encode_entry(change))
            log.entries.write(copy_name(name), data)
        # What is left are other writers' checkpoints and summaries, and their unfinished entries.
        others = [name for name in names if _UNFINISHED.fullmatch(name)]
        others += [name for name in uncopied if not ENTRY.fullmatch(name)]
        if others:
            log.checkpoint()
            current = {file.name for file in log.entries.list()}
            _delete(
                log.entries,
                [name for name in others if not (CHECKPOINT.fullmatch(name) and copy_name(name) in current)],
            )


def _expire_entries(log: Log) -> None:
    """Delete the old entries that come before a sound checkpoint, oldest first."""
    newest, oldest = log.last_checkpoint(), time.time() - _KEEP_ENTRIES.total_seconds()
    if newest is None:
        return
    before = [
        file
        for file in log.entries.list()
        if (ENTRY.fullmatch(file.name) or CHECKPOINT.fullmatch(file.name))
        and int(file.name[:20]) < newest - CHECKPOINT_EVERY
    ]
    if old := [file.name for file in takewhile(lambda file: file.modified < oldest, before)]:
        try:
            with decoding(name := checkpoint_name(newest)):
                decode_checkpoint(log.entries.read(name), newest)
        except DamageError:
            return
        _delete(log.entries, old)


def _delete(folder: Folder, names: list[str]) -> int:
    for name in names:
        folder.delete(name)
    return len(names)
