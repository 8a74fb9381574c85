"""Charts as SVG paths in a square that the page stretches, so that they need no script and fit any width.

Marks differ by form as well as by colour. A missing value breaks a line: it is never drawn as zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from loadkin.arrays import Float64s, stretches
from loadkin.web.display.axes import Axis, Tick, round_values
from loadkin.web.display.wording import decimals, prefix

_SIDE = 1000
_MOST_NAMED = 4

Style = Literal["main", "actual", "reference", "quantile", "band", "inner", "bars", "boxes", "whiskers"]


@dataclass(frozen=True)
class Mark:
    name: str
    style: Style
    values: Float64s
    """One row, or a low and a high one, with a value for each point of the axis."""


def mark(name: str, style: Style, *rows: ArrayLike) -> Mark:
    return Mark(name, style, np.array([np.asarray(row, np.float64) for row in rows]))


@dataclass(frozen=True)
class Path:
    name: str
    style: Style
    outline: str


@dataclass(frozen=True)
class Chart:
    unit: str
    axis: Axis
    ticks: list[Tick]
    paths: list[Path]
    """From back to front."""
    readout: dict[str, object]
    """The numbers, for the script that shows them under the pointer."""

    @property
    def legend(self) -> dict[Style, str]:
        """From front to back. Marks of one style, such as many quantiles, share an entry."""
        names: dict[Style, list[str]] = {}
        for path in reversed(self.paths):
            names.setdefault(path.style, []).insert(0, path.name)
        return {
            style: ", ".join(own) if len(own) <= _MOST_NAMED else f"{own[0]} to {own[-1]}"
            for style, own in names.items()
        }


def chart(
    axis: Axis,
    marks: Sequence[Mark],
    unit: str,
    *,
    include: Sequence[float] = (0,),
    steps: int = 5,
) -> Chart:
    """The scale covers the marks and `include`. A unit in kW or kWh takes a larger prefix where needed."""
    marks = [each for each in marks if np.isfinite(each.values).any()]
    seen = np.concatenate([include, *(each.values.reshape(-1) for each in marks)])
    seen = seen[np.isfinite(seen)] if np.isfinite(seen).any() else np.zeros(1)
    if unit.startswith("kW"):
        letter, divisor = prefix(np.abs(seen).max())
        unit, seen = letter + unit[1:], seen / divisor
        marks = [replace(each, values=each.values / divisor) for each in marks]
    levels = round_values(seen.min(), seen.max(), steps)
    low, step = levels[0], levels[1] - levels[0]
    span = min(levels[-1], max(seen.max() + step / 5, levels[1])) - low
    levels = [level for level in levels if level - low <= span]
    places = next((n for n in range(9) if abs(round(step, n) / step - 1) < 1e-6), 9)
    ticks = [Tick((at - low) / span, f"{at:z,.{places}f}".replace("-", "\N{MINUS SIGN}")) for at in levels]

    def heights(values: Float64s) -> Float64s:
        return np.asarray(_SIDE * (1 - (values - low) / span))

    ground = heights(np.zeros(len(axis.labels)).clip(low, low + span))
    paths = [
        Path(each.name, each.style, _outline(each.style, heights(each.values), ground)) for each in marks
    ]
    shown = decimals(np.abs(seen).max(), 3)
    rows = [
        [each.name, each.style, np.where(np.isfinite(each.values), each.values.round(shown), None).tolist()]  # type: ignore[call-overload]
        for each in reversed(marks)
    ]
    return Chart(
        unit, axis, ticks, paths, {"labels": axis.labels, "unit": unit, "places": shown, "rows": rows}
    )


def _outline(style: Style, rows: Float64s, ground: Float64s) -> str:
    cell = _SIDE / rows.shape[1]
    x = (np.arange(rows.shape[1]) + 0.5) * cell
    known = np.isfinite(rows).all(axis=0)
    if style in ("bars", "boxes", "whiskers"):
        low, high = (ground, rows[0]) if len(rows) == 1 else rows
        half = 0 if style == "whiskers" else 0.36 * cell
        return "".join(
            f"M{at - half:.1f} {bottom:.0f}V{top:.0f}H{at + half:.1f}V{bottom:.0f}z"
            for at, bottom, top in zip(x[known], low[known], high[known], strict=True)
        )
    pieces = []
    for first, stop in stretches(np.asarray(known)):
        # A point between two gaps is drawn as wide as its cell.
        across = x[first:stop] if stop - first > 1 else x[first] + np.array([-0.4, 0.4]) * cell
        edges = [
            [
                f"{at:.1f} {y:.0f}"
                for at, y in zip(across, np.resize(row[first:stop], len(across)), strict=True)
            ]
            for row in rows
        ]
        pieces.append("M" + " ".join(edges[0] if len(edges) == 1 else edges[0] + edges[1][::-1]))
    return "".join(pieces)
