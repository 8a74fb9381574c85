"""Messages as `run` and `demo` give them. Their store is temporary, so no command can be run on it."""

import re

from loadkin.batch.forecasting.inputs.notes import NO_WEATHER

# A sentence that names a command, and is not the message's first.
_COMMAND_ADVICE = re.compile(r"(?<=\.) [^.`]*`loadkin [^`]*`[^.]*\.")


def without_store(message: str) -> str:
    if message == NO_WEATHER:
        return "Made without temperature. Give `loadkin run` a file of it with `--weather`."
    return _COMMAND_ADVICE.sub("", message)
