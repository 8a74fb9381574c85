"""Making segments of the files that format 1 or another program put into the readings table."""

import json
import unicodedata
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from loadkin.meters.merge import merge
from loadkin.meters.store.admission import with_composed_ids
from loadkin.meters.store.delta.log import OWN_FILE
from loadkin.meters.store.delta.state import DataFile
from loadkin.meters.store.failures import DamageError, decoding
from loadkin.meters.store.segment_files import SegmentFiles, read_footer
from loadkin.meters.store.segment_rows import numbers, runs_of
from loadkin.meters.store.segments import SCHEMA, Arrival, Segment

_WITHOUT_LISTS = [column.name for column in SCHEMA if not pa.types.is_list(column.type)]


def adopt(files: SegmentFiles, file: DataFile) -> list[Segment]:
    """The file itself, if loadkin wrote it and its IDs are composed; else its rows, written anew."""
    try:
        with decoding(f"{files.uri}/{file.path}"), files.folder.open(file.path) as opened:
            parquet = pq.ParquetFile(opened, page_checksum_verification=True)
            if OWN_FILE.fullmatch(file.path):
                rows = parquet.read(_WITHOUT_LISTS, use_threads=False)
                if unicodedata.is_normalized("NFC", "\n".join(rows["meter_id"].unique().to_pylist())):
                    registers = parquet.read_row_group(0, ["register"])["register"][0].is_valid
                    return [
                        files.describe(file.path, file.size, rows, "merged", registers, read_footer(opened))
                    ]
            rows = parquet.read(SCHEMA.names, use_threads=False).cast(SCHEMA)
    except DamageError:
        return [_from_statistics(files, file)]
    return _rewritten(files, rows)


def _rewritten(files: SegmentFiles, rows: pa.Table) -> list[Segment]:
    """Another program's file may mix kinds, periods and arrivals, in any order."""
    segments, orders = [], numbers(rows, "arrival")
    for registers, name in enumerate(("kwh", "register")):
        of_kind = rows[name].is_valid().to_numpy(zero_copy_only=False)
        for order in np.unique(orders[of_kind]).tolist():
            part = rows.filter(of_kind & (orders == order))
            runs = with_composed_ids(runs_of(part, files.clock, registers=bool(registers)))
            arrival = Arrival(order, int(numbers(part, "received_at").max()))
            segments += [files.write(each, arrival, "merged") for each in merge([runs], files.clock).periods]
    return segments


def _from_statistics(files: SegmentFiles, file: DataFile) -> Segment:
    """A damaged file's times and buckets, so that it fails only the reads that reach it."""
    try:
        stats = json.loads(file.stats or "")
        low, high = stats["minValues"], stats["maxValues"]
        times = (round(datetime.fromisoformat(time).timestamp()) for time in (low["start"], high["stop"]))
        slots = range(*(files.clock.slot_at(time * 10**6) for time in times))
        place = (
            stats["numRecords"],
            slots,
            range(low["bucket"], high["bucket"] + 1),
            Arrival(high["arrival"], 0),
        )
    except (ValueError, KeyError):
        place = 1, range(files.clock.slot_at(1000 * file.modified) + 1), range(1 << 16), Arrival(0, 0)
    return Segment(file.path, file.size, *place, "merged", file.path.startswith("register"), False, "")
