"""Format 1's writers are shut out, and its meter IDs composed. This step runs first."""

from datetime import timedelta
from typing import TYPE_CHECKING

import polars as pl

from loadkin.meters.store.delta.state import CLOSED_PROTOCOL, Change, State
from loadkin.meters.store.failures import DamageError
from loadkin.meters.store.scrubbing import without_ids
from loadkin.meters.store.spec import IdColumn, IdList, IdText
from loadkin.meters.store.tables import Table

if TYPE_CHECKING:
    from loadkin.meters.store import Store

FORMAT = 2


def migrate(store: "Store") -> None:
    def close(state: State) -> Change | None:
        return Change(protocol=CLOSED_PROTOCOL) if state.protocol != CLOSED_PROTOCOL else None

    store.readings.log.commit(close)
    # A table that does not exist yet is made now. A running worker of format 1 could otherwise make one that
    # it knows, and it compacts any table that it finds.
    tables = store.tables(absent=True)
    for table in tables:
        table.create()
        table.log.commit(close)
    store.readings.snapshot()
    for table in tables:
        for holder in table.spec.meter_ids:
            if not isinstance(holder, IdText):
                _compose(table, holder)
    for log in (store.readings.log, *(table.log for table in tables)):
        log.checkpoint()
    store.scratch.expire(timedelta(0))


def _compose(table: Table, holder: IdColumn | IdList) -> None:
    """Where a meter is there in both forms, the composed one's rows stay."""
    listed, column = isinstance(holder, IdList), pl.col(holder.name)
    try:
        ids = table.read(columns=[holder.name]).to_series()
    except DamageError:
        return
    ids = (ids.explode() if listed else ids).drop_nulls().unique()
    if (other := ids.filter(ids != ids.str.normalize("NFC"))).is_empty():
        return
    twice = other.filter(other.str.normalize("NFC").is_in(ids.implode())).to_list()
    composed = column.list.eval(pl.element().str.normalize("NFC")) if listed else column.str.normalize("NFC")
    table.change_rows(
        lambda rows: without_ids(rows, holder, pl.element().is_in(twice)).with_columns(composed)
    )
