"""A change as an entry of the log: a JSON action a line."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from uuid import uuid4

from loadkin.meters.store.delta.state import REVISION, SETTLED, Change, DataFile, checksum, now_millis

Action = Mapping[str, Any]
_CHECKSUM = "loadkinChecksum"
_KEPT = "loadkin.kept"


def entry_name(version: int) -> str:
    return f"{version:020}.json"


def copy_name(name: str) -> str:
    """Where the second copy of an entry or checkpoint is. Other readers pass over such a name."""
    return f"{name[:20]}.{'copy' if name.endswith('.json') else 'state'}"


def encode_entry(change: Change) -> bytes:
    """The first line holds a checksum of the others, and makes the entry unlike any other writer's."""
    body = "".join(f"{json.dumps(action)}\n" for action in actions_of(change)).encode()
    about = {"timestamp": now_millis(), "operation": "WRITE", "engineInfo": "loadkin", "txnId": str(uuid4())}
    return f"{json.dumps({'commitInfo': {**about, _CHECKSUM: checksum(body)}})}\n".encode() + body


def decode_entry(data: bytes, version: int) -> Change:
    actions = json.loads(b"[%b]" % b",".join(data.splitlines()))
    about = actions[0].get("commitInfo", {})
    own = about.get("engineInfo") == "loadkin" or _CHECKSUM in about
    if own and about[_CHECKSUM] != checksum(data.partition(b"\n")[2]):
        raise ValueError("the checksum differs")
    return change_of(actions) if own else foreign_change(actions, version)


def is_own_entry(data: bytes) -> bool:
    return _CHECKSUM.encode() in data.partition(b"\n")[0]


def actions_of(change: Change) -> Iterator[Action]:
    if change.protocol:
        yield {"protocol": change.protocol}
    if change.metadata:
        yield {"metaData": change.metadata}
    for name, value in change.marks.items():
        yield {"txn": {"appId": name, "version": value}}
    common = {"dataChange": change.data_change, "partitionValues": {}}
    for file in change.added:
        # The statistics of a file without tags are another writer's, and may hold meter IDs.
        about: Action = {"tags": file.tags, "stats": file.stats} if file.tags else {}
        yield {
            "add": {
                "path": file.path,
                "size": file.size,
                "modificationTime": file.modified,
                **common,
                **about,
            }
        }
    for file in change.kept:
        about = {"size": file.size, "tags": {**file.tags, _KEPT: "true"}, "extendedFileMetadata": True}
        yield {"remove": {"path": file.path, "deletionTimestamp": file.modified, **common, **about}}
    for path, at in change.removed.items():
        yield {"remove": {"path": path, "deletionTimestamp": at, "dataChange": change.data_change}}


def change_of(actions: Iterable[Action]) -> Change:
    added, removed, kept, marks, metadata, protocol = [], {}, [], {}, None, None
    for action in actions:
        if add := action.get("add"):
            tags = dict(add.get("tags") or {})
            own = tags if "loadkin.checksum" in tags else {}
            added.append(DataFile(add["path"], add["size"], own, add.get("stats"), add["modificationTime"]))
        elif remove := action.get("remove"):
            path, at = remove["path"], remove.get("deletionTimestamp") or 0
            if (tags := dict(remove.get("tags") or {})).pop(_KEPT, None):
                kept.append(DataFile(path, remove["size"], tags, modified=at))
            else:
                removed[path] = at
        elif mark := action.get("txn"):
            marks[mark["appId"]] = mark["version"]
        metadata, protocol = action.get("metaData") or metadata, action.get("protocol") or protocol
    return Change(added, removed, kept, marks, metadata, protocol)


def foreign_change(actions: Iterable[Action], version: int) -> Change:
    """Format 1 and other programs keep nothing for `undo`, and may have taken rows away."""
    change = change_of(actions)
    kept = {file.path: file.modified for file in change.kept}
    times = [*(file.modified for file in change.added), *change.removed.values()]
    marks = {REVISION: version, SETTLED: 1000 * max(times) + 999} if times else {}
    return Change(
        change.added,
        {**change.removed, **kept},
        (),
        {**change.marks, **marks},
        change.metadata,
        change.protocol,
    )
