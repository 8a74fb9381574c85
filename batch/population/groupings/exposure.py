"""Which homes a sum or difference of published series could isolate.

A cell is the homes that share a series at every level. Any weighted sum of series gives all homes of a cell
one weight, which is a linear form in the series' weights. It isolates too few homes if those forms vanish on
all but a few. So this module rules cells out: it proves that their form is zero in every such sum. A cell
that cannot be ruled out counts as exposed, which errs on the safe side.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from loadkin.arrays import Int64s

# Elimination is modulo a large prime, so that it is exact.
_PRIME = 2**61 - 1

_Form = dict[int, int]
"""Coefficients by series."""


def exposed_cells(series: Int64s, homes: Int64s, fewest: int) -> list[int]:
    """`series` is cells x levels, numbered across all levels, the finest level last and highest."""
    if not ((homes > 0) & (homes < fewest)).any():
        return []
    sizes = homes.tolist()
    forms = {cell: dict.fromkeys(own, 1) for cell, own in enumerate(series.tolist()) if sizes[cell]}
    forms = _not_ruled_out(forms, [cell for cell in forms if sizes[cell] >= fewest], sizes, fewest)

    # Deal the remaining homes into `fewest` piles. A sum that isolates fewer homes than that misses a pile.
    cells = np.array(sorted(forms, key=lambda cell: series[cell, -1]), np.int64)
    starts = np.cumsum(homes[cells]) - homes[cells]
    exposed: set[int] = set()
    for pile in np.unique(np.r_[0, starts + homes[cells]] % fewest):
        missed = cells[(pile - starts) % fewest < homes[cells]]
        exposed.update(_not_ruled_out(forms, missed.tolist(), sizes, fewest))
    return sorted(exposed)


def _not_ruled_out(
    forms: dict[int, _Form], zero: Iterable[int], sizes: list[int], fewest: int
) -> dict[int, _Form]:
    """The cells that may still be isolated, given that the forms of the cells in `zero` vanish."""
    solved: dict[int, _Form] = {}
    while True:
        for cell in zero:
            if form := _reduced(forms[cell], solved):
                solved[max(form)] = form
        forms = {cell: left for cell, form in forms.items() if (left := _reduced(form, solved))}
        # Cells with proportional forms can only be isolated together, which is safe if they are many homes.
        together = defaultdict(list)
        for cell, form in forms.items():
            together[frozenset(form.items())].append(cell)
        zero = [cells[0] for cells in together.values() if sum(sizes[cell] for cell in cells) >= fewest]
        if not zero:
            return forms


def _reduced(form: _Form, solved: dict[int, _Form]) -> _Form:
    """`form` without the series that were solved for, scaled so that its highest has the coefficient 1."""
    form = dict(form)
    while known := [series for series in form if series in solved]:
        factor = form[highest := max(known)]
        for series, coefficient in solved[highest].items():
            if left := (form.get(series, 0) - factor * coefficient) % _PRIME:
                form[series] = left
            else:
                del form[series]
    if form and (lead := form[max(form)]) != 1:
        inverse = pow(lead, -1, _PRIME)
        return {series: coefficient * inverse % _PRIME for series, coefficient in form.items()}
    return form
