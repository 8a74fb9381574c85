"""From the names that each meter has, at one level or several, to the groups that may be published."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from loadkin.batch.population.groupings.pooling import POOLED, distinct_rows, pool
from loadkin.batch.population.groups import BETWEEN_LEVELS, Groups
from loadkin.batch.population.recent import Recent, require_enough
from loadkin.errors import InputError
from loadkin.phrases import first_few

OTHER = "other"
MOST_GROUPS = 100_000
_NAMED_IN_NOTES = 10


def named_groups(levels: pl.DataFrame, prefixes: Sequence[str], recent: Recent, fewest: int) -> Groups:
    """`levels` has a row for each of `recent.meters`, with null where a meter has no name at that level.

    Those meters, and the series that would show fewer than `fewest` homes, make up the level's `other`.
    """
    require_enough(len(levels), int(recent.live.sum()), fewest)
    columns = [column.replace(OTHER, None) for column in levels]
    names = [
        [prefix + name for name in [OTHER, *column.drop_nulls().unique().sort()]]
        for prefix, column in zip(prefixes, columns, strict=True)
    ]
    given = np.column_stack([column.rank("dense").fill_null(POOLED).cast(pl.Int64) for column in columns])
    codes = pool(given, recent.live, fewest) if fewest > 1 else given

    notes = []
    for own, column, before, after in zip(names, levels, given.T, codes.T, strict=True):
        if lacking := column.null_count():
            notes.append(f"{own[POOLED]!r} holds the meters that have no {column.name}: {lacking:,}.")
        if pooled := [own[code] for code in np.unique(before[before != after])]:
            notes.append(
                f"So that no series or difference of series has fewer than {fewest} meters, "
                f"{own[POOLED]!r} takes in {first_few(pooled, _NAMED_IN_NOTES, quoted=True)}."
            )

    # Counting from the first named series puts `other` last.
    counts = np.array([len(own) for own in names])
    cells, labels = distinct_rows((codes - 1) % counts)
    if len(cells) > MOST_GROUPS:
        raise InputError(f"The meters fall into {len(cells):,} groups, and the limit is {MOST_GROUPS:,}.")
    joined = [
        BETWEEN_LEVELS.join(own[code] for own, code in zip(names, cell, strict=True))
        for cell in ((cells + 1) % counts).tolist()
    ]
    return Groups(joined, labels.astype(np.int32), tuple(notes))
