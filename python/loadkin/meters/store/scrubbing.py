"""Taking meter IDs out of the rows of a small table, by what its spec declares."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import polars as pl

from loadkin.meters.clock import Clock, local_times
from loadkin.meters.meter_ids import normal_id, normal_ids
from loadkin.meters.store.spec import IdColumn, IdList, IdText, TableSpec

ERASED_TEXT = "[erased]"
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/])+')
_WORDS = [re.compile(pattern) for pattern in (r'"([^"]{1,256})"', r"[\w.:@+/-]+", r"[\w-]+", r"[^\W_]+")]


def without_meters(rows: pl.DataFrame, spec: TableSpec, meters: Collection[str]) -> pl.DataFrame:
    """`rows` with no trace of the meters."""
    mention = _mention_of(meters)
    for holder in spec.meter_ids:
        if isinstance(holder, IdText):
            rows = _blanked(rows, holder, lambda texts: [t for t in texts if mention.search(_plain(t))])
        else:
            rows = without_ids(rows, holder, normal_ids(pl.element()).is_in(list(meters)))
    return rows


def without_erased(
    rows: pl.DataFrame,
    spec: TableSpec,
    clock: Clock,
    erased_among: Callable[[Collection[str]], Mapping[str, datetime]],
    reoccupied: Callable[[Mapping[str, datetime]], Collection[str]],
) -> pl.DataFrame:
    """Rows on their way into a table, without the erased households. The store knows only their hashes.

    An ID that has readings again is the next occupant's.
    """

    def mentioning(texts: Sequence[str]) -> list[str]:
        words = {t: {normal_id(w) for kind in _WORDS for w in kind.findall(_plain(t))} for t in texts}
        erased = erased_among(set().union(*words.values())).keys()
        return [text for text, own in words.items() if not erased.isdisjoint(own)]

    for holder in spec.meter_ids:
        if isinstance(holder, IdText):
            rows = _blanked(rows, holder, mentioning)
            continue
        ids = rows[holder.name].explode() if isinstance(holder, IdList) else rows[holder.name]
        if not (erased := erased_among(ids.drop_nulls().unique().to_list())):
            continue
        if isinstance(holder, IdColumn) and holder.since:
            at = pl.Series(list(erased.values()))
            if rows.schema[holder.since] == pl.Date:
                at = local_times(at, clock.timezone).dt.date()
            since = pl.col(holder.name).replace_strict(list(erased), at, default=None)
            rows = rows.filter(since.is_null() | (pl.col(holder.since) >= since))
        else:
            rows = without_ids(
                rows, holder, pl.element().is_in(list(erased.keys() - set(reoccupied(erased))))
            )
    return rows


def without_ids(rows: pl.DataFrame, holder: IdColumn | IdList, goes: pl.Expr) -> pl.DataFrame:
    """`goes` is a condition on `pl.element()`, which is an ID."""
    ids = pl.col(holder.name) if isinstance(holder, IdList) else pl.concat_list(holder.name)
    gone = rows.select(ids.list.eval(goes.fill_null(False))).to_series()
    touched = gone.list.any().fill_null(False)
    if isinstance(holder, IdColumn) or not touched.any():
        return rows.filter(~touched)
    places = gone.list.eval((~pl.element()).arg_true())
    columns = [rows[name].list.gather(places, null_on_oob=True) for name in (holder.name, *holder.parallel)]
    for name in holder.nested:
        lists = [
            inner
            if inner is None or inner.is_empty()
            else inner.list.gather(kept.implode(), null_on_oob=True)
            for inner, kept in zip(rows[name], places, strict=True)
        ]
        columns.append(pl.Series(name, lists, rows.schema[name]))
    # A parallel list that is empty says that there is no such figure, and stays so.
    changed = (
        pl.when(touched & (pl.col(c.name).list.len() > 0)).then(c).otherwise(c.name).alias(c.name)
        for c in columns
    )
    rows = rows.with_columns(changed)
    return rows.filter(~touched | (places.list.len() > 0)) if holder.drop_emptied else rows


def _blanked(
    rows: pl.DataFrame, holder: IdText, choose: Callable[[Sequence[str]], list[str]]
) -> pl.DataFrame:
    listed, column = isinstance(rows.schema[holder.name], pl.List), pl.col(holder.name)
    texts = rows[holder.name].explode() if listed else rows[holder.name]
    if not (chosen := choose(texts.drop_nulls().unique().to_list())):
        return rows
    blanked = (pl.element() if listed else column).replace(chosen, ERASED_TEXT)
    return rows.with_columns(column.list.eval(blanked) if listed else blanked)


def _plain(text: str) -> str:
    """With JSON's escapes resolved, and composed."""

    def resolved(found: re.Match[str]) -> str:
        with suppress(ValueError):
            return str(json.loads(f'"{found[0]}"'))
        return found[0]

    return unicodedata.normalize("NFC", _ESCAPES.sub(resolved, text))


def _mention_of(meters: Collection[str]) -> re.Pattern[str]:
    """A short ID counts only as a word of its own, and none counts as a part of a longer number."""

    def pattern(meter: str) -> str:
        before, after = (
            r"[^\W_]" if len(meter) < 5 else r"\d" if end.isdigit() else "" for end in (meter[0], meter[-1])
        )
        return "".join(
            [f"(?<!{before})" if before else "", re.escape(meter), f"(?!{after})" if after else ""]
        )

    return re.compile("|".join(map(pattern, meters)))
