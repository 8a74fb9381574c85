//! Runs of consecutive readings: the form in which the store keeps them.

mod merge;
mod pages;
mod row_group;

pub use merge::{Merged, Part, Period, Tally, merge};
pub use row_group::{Wanted, decode};

use crate::{Error, Result, require};

/// A reading: kWh in `f32`, or a register in `f64`. NaN is a gap.
pub trait Value: Copy + PartialEq + Into<f64> + Send + Sync {
    const GAP: Self;

    fn is_gap(self) -> bool {
        self.into().is_nan()
    }
}

impl Value for f32 {
    const GAP: Self = f32::NAN;

    fn is_gap(self) -> bool {
        self.is_nan()
    }
}

impl Value for f64 {
    const GAP: Self = f64::NAN;
}

/// Run `i` holds `values[offsets[i]..offsets[i + 1]]` for `meter[i]`, from slot `start[i]` on.
#[derive(Clone, Copy)]
pub struct Runs<'a, T> {
    meter: &'a [i32],
    start: &'a [i64],
    offsets: &'a [i64],
    values: &'a [T],
}

/// Slots stay far inside `i64`, so that sums and differences of them cannot overflow.
const SLOTS: std::ops::Range<i64> = -(1 << 40)..1 << 40;

impl<'a, T> Runs<'a, T> {
    pub fn new(meter: &'a [i32], start: &'a [i64], offsets: &'a [i64], values: &'a [T]) -> Result<Self> {
        let fits = start.len() == meter.len() && offsets.len() == meter.len() + 1;
        require(fits, Error::Shape, "each run needs a meter, a start and two offsets")?;
        let inside = offsets[0] >= 0 && offsets[meter.len()] <= values.len() as i64;
        require(inside && offsets.is_sorted(), Error::Value, "offsets must rise within the values")?;
        require(start.iter().all(|slot| SLOTS.contains(slot)), Error::Value, "a start is out of range")?;
        Ok(Self { meter, start, offsets, values })
    }

    fn span(&self, run: usize) -> std::ops::Range<usize> {
        self.offsets[run] as usize..self.offsets[run + 1] as usize
    }
}

/// Copies the readings of runs into `panel` (meters x `width` slots from `first`); a negative meter is skipped.
///
/// Returns the meters of the runs in which a reading met a different one, which only precedence can settle.
pub fn paint<T: Value>(panel: &mut [T], width: usize, first: i64, runs: Runs<T>) -> Result<Vec<i32>> {
    require(SLOTS.contains(&first), Error::Value, "the first slot is out of range")?;
    let (arch, mut clashes) = (pulp::Arch::new(), Vec::new());
    for (run, (&meter, &start)) in runs.meter.iter().zip(runs.start).enumerate() {
        let Ok(meter) = usize::try_from(meter) else { continue };
        let row = panel.get_mut(meter * width..(meter + 1) * width);
        let row = row.ok_or_else(|| Error::Value("a run's meter is outside the panel".into()))?;
        let cells = row.get_mut((start - first).max(0) as usize..).unwrap_or_default();
        let values = runs.values[runs.span(run)].get((first - start).max(0) as usize..).unwrap_or_default();
        if arch.dispatch(
            #[inline(always)]
            || lay(cells, values),
        ) {
            clashes.push(meter as i32);
        }
    }
    Ok(clashes)
}

/// Returns whether a reading met a different one.
#[inline(always)]
fn lay<T: Value>(cells: &mut [T], values: &[T]) -> bool {
    let mut clashes = 0u32;
    for (cell, &value) in cells.iter_mut().zip(values) {
        let held = *cell;
        clashes |= u32::from(!held.is_gap() & !value.is_gap() & (held != value));
        *cell = if value.is_gap() { held } else { value };
    }
    clashes != 0
}
