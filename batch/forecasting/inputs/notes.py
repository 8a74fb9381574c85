"""What the user is told of the target day's weather and inputs."""

from collections.abc import Mapping

from loadkin.batch.forecasting.inputs.as_known import Known, Source

NO_WEATHER = "Made without temperature: the store has none. Add some with `loadkin weather`."

_GUESSED = "A guess from the recent days stood in, and the bands allow for that."
_NOTES = {
    Source.FIRST_FORECASTS: "The store has few past forecasts of {}, so the bands assume a typical error.",
    Source.OBSERVED: "Observed {} stood in for a weather forecast, which flatters the accuracy.",
    Source.BELATED: "Made with {} from after the issue time, as none had come before it.",
    Source.MISSING: f"Made without {{}}: none for the day had been issued in time. {_GUESSED}",
    Source.ABSURD: f"Made without {{}}: the day's values are not plausible. {_GUESSED}",
    Source.TOO_SHORT: "Made without {}: too little of the history has any to learn from.",
    Source.MOSTLY_ABSURD: (
        "Made without {}: hardly any day's values are plausible. Check their unit, and that they are by the "
        "hour, not by the day."
    ),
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
                f"{known.dropouts} of the stations had no usable {label} for the day. The others stood in."
            )
    return tuple(notes)
