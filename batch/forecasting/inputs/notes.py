"""What the user is told of the target day's weather and inputs."""

from collections.abc import Mapping

from loadkin.batch.forecasting.inputs.as_known import Known, Source

NO_WEATHER = "Made without temperature: the store has none. Add some with `loadkin weather`."

_GUESSED = "The recent days' stood in for it, and the bands allow for that."
_NOTES = {
    Source.FIRST_FORECASTS: "The store has few past forecasts of {}, so the bands assume a typical error.",
    Source.OBSERVED: "Observed {} stood in for a weather forecast, which flatters the accuracy.",
    Source.BELATED: "The {} used was issued or observed after the issue time.",
    Source.MISSING: f"Made without {{}}: none for the day had been issued in time. {_GUESSED}",
    Source.ABSURD: f"Made without {{}}: the day's values are not plausible. {_GUESSED}",
    Source.TOO_SHORT: "Made without {}: it covers too little of the history to learn from.",
}


def notes_on(variables: Mapping[str, Known]) -> tuple[str, ...]:
    """`variables` are by their labels."""
    notes = []
    for source, note in _NOTES.items():
        if labels := [label for label, known in variables.items() if known.source is source]:
            *others, last = labels
            notes.append(note.format(f"{', '.join(others)} and {last}" if others else last))
    for label, known in variables.items():
        if known.dropouts:
            notes.append(
                f"{known.dropouts} of the stations had no usable {label} for the day. The others' stood in."
            )
    return tuple(notes)
