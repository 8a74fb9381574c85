"""Why a day's forecast is what it is: its causes, and the weather."""

import numpy as np

from loadkin.batch.archive.runs import Run
from loadkin.batch.forecasting.inputs.variables import WEATHER_VARIABLES
from loadkin.batch.forecasting.result import Forecast
from loadkin.meters.clock import Clock
from loadkin.web.display import wording as words
from loadkin.web.display.axes import interval_axis
from loadkin.web.display.blocks import Card, Cell, Table, Tile, Tiles
from loadkin.web.display.charts import chart, mark
from loadkin.web.display.links import download
from loadkin.web.sections.load import in_kw
from loadkin.web.sections.tables import sentences
from loadkin.web.views.weather import DayWeather

_CAUSES = {
    "usual": ("The usual day", "Mean consumption in the last weeks"),
    "calendar": ("Calendar", "The day of the week, and any holiday"),
    "recent_level": ("Recent level", "How the last days ran, and whatever has no other cause"),
    "temperature": ("Temperature", "How far it differs from that of the last weeks"),
    "sun": ("Sun", "Solar output, and the effect of light on use"),
    "wind": ("Wind", "Wind output, and the effect of wind on use"),
    "inputs": ("Other inputs", "Such as prices"),
}
# Of the day's peak. A cause that never reaches it would be a row of zeros, and a chart of rounding noise.
_LEAST_CAUSE = 1e-4
_UNITS = {
    "celsius": "°C",
    "ghi": "W/m²",
    "cloud": "%",
    "wind_ms": "m/s",
    "wind_100m_ms": "m/s",
    "humidity": "%",
}


def explanation_cards(run: Run, forecast: Forecast, day: int) -> list[Card]:
    """`forecast` is of one series."""
    title, clock = "Why this forecast", forecast.clock
    if not forecast.causes:
        return [Card(title, "", "This run is from before explanations were kept.")]
    curves = {"forecast": forecast.load, **forecast.causes}
    output = {f"{source} output": kwh for source, kwh in forecast.generation.items()}
    kw = in_kw(forecast.table(curves | output), clock, range(day, day + 1))
    axis, peak = interval_axis(clock, day, day + 1), kw["forecast"].arg_max() or 0
    noise = _LEAST_CAUSE * np.nanmax(np.abs(kw["forecast"].to_numpy()))
    acting = {
        cause: _CAUSES.get(cause, (cause, "")) for cause in forecast.causes if (kw[cause].abs() > noise).any()
    }

    def energy(column: str, *, signed: bool = False) -> str:
        return words.amount(float(kw[column].sum()) * clock.minutes / 60, "Wh", signed=signed)

    def row(column: str, name: str, meaning: str) -> list[Cell]:
        signed = column not in ("usual", "forecast")
        return [
            name,
            meaning,
            energy(column, signed=signed),
            words.amount(kw[column][peak], "W", signed=signed),
        ]

    def tile(column: str, name: str, detail: str) -> Tile:
        return Tile(name, detail, chart(axis, [mark(name, "main", kw[column])], "kW", steps=3))

    rows = [
        *(row(cause, *about) for cause, about in acting.items()),
        row("forecast", "Forecast", "Their sum"),
    ]
    head = ["Cause", "Meaning", "Energy", f"At the peak, {axis.labels[peak].partition(', ')[2]}"]
    tiles = [tile(cause, name, "") for cause, (name, _) in acting.items()]
    tiles += [tile(name, f"Estimated {name}", energy(name)) for name in output if (kw[name] > 0).any()]
    links = [download("explanation", run=run.number, series=forecast.series[0])]
    cards = [Card(title, "", Table(head, rows, text_columns=2, chosen=len(rows) - 1), links)]
    return [*cards, Card("The causes through the day", "", Tiles(tiles))] if tiles else cards


def weather_card(day_weather: DayWeather, clock: Clock, day: int) -> Card:
    axis, tiles = interval_axis(clock, day, day + 1), []
    for name, course in day_weather.weather.items():
        marks = [
            mark("Weather forecast", "main", course.foreseen),
            mark("Observed", "actual", course.observed),
        ]
        known = " and ".join(each.name.lower() for each in marks if np.isfinite(each.values).any())
        drawn = chart(axis, marks, _UNITS[name], include=() if name == "celsius" else (0,), steps=3)
        tiles.append(Tile(words.capital(WEATHER_VARIABLES[name].label), words.capital(known), drawn))
    for name, values in day_weather.inputs.items():
        tiles.append(Tile(name, "Input", chart(axis, [mark(name, "main", values)], "its own unit", steps=3)))
    if not tiles:
        return Card("Weather", "", "The store has no weather for this day.")
    stations = day_weather.stations
    foreseen = any(np.isfinite(course.foreseen).any() for course in day_weather.weather.values())
    caption = sentences(
        "The weather forecast is the last that was issued in time for this run." if foreseen else "",
        f"These are means of {stations} stations, which a series may weigh otherwise."
        if stations > 1
        else "",
    )
    return Card("Weather", caption, Tiles(tiles))
