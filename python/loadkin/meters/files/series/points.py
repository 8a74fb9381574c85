"""Weather and other inputs, which stay at the times that were given and are not put on the store's grid."""

import polars as pl

from loadkin.errors import InputError
from loadkin.meters.files.account import Account
from loadkin.meters.files.rows import AT_END, HOURLY, Rows
from loadkin.meters.files.series.folds import unfold
from loadkin.meters.files.state import ImportState
from loadkin.meters.files.variables import GHI_OFFSET, WEATHER_RANGES

_SERIES = ["meter", "updated", "channel"]
"""A station, an issue and a variable."""
_UTC = pl.Datetime("us", "UTC")
_MIDDLE = {"before": -0.5, "after": 0.5, "instant": 0.0}
"""Of the period that a value covers, in periods from its time."""


def with_spacing(rows: Rows, state: ImportState) -> pl.DataFrame:
    """The known values. `seconds` is the spacing of each series' times there, or an hour for a lone one."""
    names = ("meter", "updated", "channel", "at", "value", "line", "kind")
    if "fold" in rows:
        # Each issue of a forecast is a series of its own, in which the autumn hour comes twice.
        series = pl.DataFrame({name: rows[name] for name in _SERIES}).select(pl.struct(_SERIES).rank("dense"))
        apart = rows.replace(
            meter=series.to_series().to_numpy(), channel=None, station=rows["meter"], variable=rows["channel"]
        )
        apart = unfold(apart.by_meter(), state.account)
        rows = apart.replace(meter=apart["station"], channel=apart["variable"])
    frame = pl.DataFrame({name: rows[name] for name in names}).cast({"at": pl.Int64, "updated": pl.Int64})
    frame = frame.sort(*_SERIES, "at", "line")
    first = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in _SERIES)
    frame = frame.with_columns(gap=pl.when(~first).then(pl.col("at").diff().replace(0, None)))
    # The shorter gap beside a time is its period, since the longer may be a hole.
    seconds = pl.min_horizontal("gap", pl.col("gap").shift(-1)).fill_null(3600)
    frame = frame.with_columns(seconds=seconds).filter(pl.col("value").is_not_nan())
    return frame.with_columns(
        name=pl.col("channel").replace_strict(
            dict(enumerate(one.name for one in state.channels.all)), return_dtype=pl.String
        ),
        value=pl.when(pl.col("kind") & HOURLY > 0)
        .then(pl.col("value") * 3600 / pl.col("seconds"))
        .otherwise("value"),
    )


def in_range(values: pl.DataFrame, state: ImportState) -> pl.DataFrame:
    """A few values out of range are codes or faults. Many temperatures out of range are in another unit."""
    for name, (low, high) in (WEATHER_RANGES | {GHI_OFFSET: (-720, 720)}).items():
        own = pl.col("name") == name
        absurd = own & ~pl.col("value").is_between(low, high)
        if not (faulty := values.filter(absurd)).is_empty():
            many = 10 * len(faulty) > len(values.filter(own)) and faulty["value"].n_unique() > 2
            if many and name == "celsius":
                raise InputError(
                    f"Many temperatures are outside {low} to {high} degrees Celsius, such as "
                    f"{faulty['value'][0]:g} ({state.account.places([faulty['line'][0]])}). "
                    "Check --unit, or give --scale 0.1 for tenths."
                )
            faulty = values.filter(own) if many else faulty
            reason = f"of {name}, {'of which many are ' if many else ''}outside {low} to {high}"
            state.account.reject(reason, faulty["line"].to_numpy())
            values = values.filter(~(own if many else absurd))
    return values


def latest(values: pl.DataFrame, state: ImportState) -> pl.DataFrame:
    """One value for each station, issue, variable and time: the last."""
    keys, account = ["meter", "updated", "name", "at"], state.account
    values = values.sort(*keys, "line").with_columns(
        later=pl.col("line").shift(-1), next=pl.col("value").shift(-1)
    )
    replaced = pl.all_horizontal(pl.col(key).eq_missing(pl.col(key).shift(-1)) for key in keys)
    changed = values.filter(replaced, pl.col("value") != pl.col("next"))
    kept = values.filter(~replaced)
    account.corrected += len(changed)
    account.repeated += len(values) - len(kept) - len(changed)
    account.collide(changed["line"].to_numpy(), changed["later"].to_numpy())
    return kept


def refuse_mixed_places(account: Account) -> None:
    if account.corrected >= max((account.values - account.missing) / 3, 3):
        raise InputError(
            "Most times have several values. If they are of different places, give --station-column, or "
            "--station '{file}' for a file each. If they are forecasts, add a column `issued_at`, or give "
            "each file apart with --issued-at."
        )


def weather_frame(values: pl.DataFrame, state: ImportState) -> pl.DataFrame:
    middles = {number: _MIDDLE.get(one.covers or "") for number, one in enumerate(state.channels.all)}
    offset = pl.col("channel").replace_strict(middles, return_dtype=pl.Float64) * pl.col("seconds") / 60
    keys = ["meter", "updated", "at"]
    frame = values.select(keys).unique()
    for name in (*WEATHER_RANGES, GHI_OFFSET):
        more = {"offset": offset} if name == "ghi" else {}
        frame = frame.join(
            values.filter(name=name).select(*keys, pl.col("value").alias(name), **more), keys, how="left"
        )
    return (
        frame.filter(pl.any_horizontal(pl.col(*WEATHER_RANGES).is_not_null()))
        .select(
            (pl.col("at") * 10**6).cast(_UTC).alias("timestamp"),
            pl.lit(pl.Series(state.meters.ids, dtype=pl.String))
            .gather(pl.col("meter"))
            .replace("", None)
            .alias("station"),
            pl.col("updated").replace(0, None).cast(_UTC).alias("issued_at"),
            pl.col(*WEATHER_RANGES).cast(pl.Float32),
            pl.coalesce("offset", GHI_OFFSET).round().cast(pl.Int16, strict=False).alias(GHI_OFFSET),
        )
        .sort("station", "issued_at", "timestamp")
    )


def input_frame(values: pl.DataFrame) -> pl.DataFrame:
    start = pl.col("at") - pl.col("seconds") * (pl.col("kind") & AT_END)
    return values.select((start * 10**6).cast(_UTC).alias("timestamp"), "name", "value").sort(
        "name", "timestamp"
    )
