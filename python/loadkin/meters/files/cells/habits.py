"""Spellings that one cell can leave open and another settle: the order of day and month, the decimal mark."""

from dataclasses import dataclass


@dataclass
class Habit:
    doubt: str
    """What an open cell may mean, and the options that say."""
    choice: str | None = None

    def choose(self, shown: str | None, open_cell: str | None) -> str | None:
        """The choice, given what some cells show. If one of them needs it and none has settled it, raise."""
        self.choice = self.choice or shown
        if self.choice is None and open_cell is not None:
            raise OpenHabitError(self, open_cell)
        return self.choice


class OpenHabitError(Exception):
    """The reader has to look further down the file before it can read this cell."""

    def __init__(self, habit: Habit, cell: str) -> None:
        self.habit, self.cell = habit, cell
