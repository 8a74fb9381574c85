//! Energies of blocks of each meter's readings, such as calendar weeks, with their gaps filled.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::cascade::{Bank, Cascade};
use super::levels;
use crate::daily::Selection;
use crate::{Error, Matrix, Result, require};

const LANES: usize = 8;
/// About how many readings one thread takes at a time.
const READINGS_PER_TASK: usize = 1 << 17;

/// Meters x blocks x levels, with NaN for a block that has too few readings.
///
/// Each row of `columns` picks a block from each meter. A gap takes the block's mean for its time of
/// day or, where that has no reading, the mean of the block's readings.
pub fn block_energies(
    kwh: Matrix<f32>,
    columns: Matrix<i64>,
    slots_per_day: usize,
    lowpass: &[f64],
    least_present: f64,
) -> Result<Vec<f32>> {
    require(slots_per_day > 0, Error::Value, "a day has at least one slot")?;
    require((0.0..=1.0).contains(&least_present), Error::Value, "the share present is from 0 to 1")?;
    let (bank, blocks) = (Bank::new(lowpass)?, Selection::new(columns, kwh.columns()));
    let levels = levels(blocks.width())?;
    let filling = Filling {
        period: slots_per_day.min(blocks.width()),
        least: (least_present * blocks.width() as f64).max(1.0),
    };
    let mut energies = vec![f32::NAN; kwh.rows() * blocks.len() * levels];
    let share = READINGS_PER_TASK.div_ceil(blocks.width()).next_multiple_of(LANES);
    energies.par_chunks_mut(share * levels).enumerate().for_each_init(
        || (Cascade::new(&bank, blocks.width()), vec![0.0; LANES * blocks.width()]),
        |(cascade, spare), (task, energies)| {
            let (blocks, first) = (&blocks, task * share);
            Arch::new().dispatch(Task { kwh, blocks, filling, first, cascade, spare, levels, energies })
        },
    );
    Ok(energies)
}

struct Task<'a, 'b> {
    kwh: Matrix<'a, f32>,
    blocks: &'a Selection<'a>,
    filling: Filling,
    /// Counts blocks through all meters.
    first: usize,
    cascade: &'a mut Cascade<'b, f32, LANES>,
    /// Room for a copy of each lane's block.
    spare: &'a mut [f32],
    levels: usize,
    energies: &'a mut [f32],
}

impl WithSimd for Task<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (count, width) = (self.blocks.len(), self.blocks.width());
        let mut waiting = 0..self.energies.len() / self.levels;
        while !waiting.is_empty() {
            // Each lane takes the next usable block: its place, and its readings unless they are in `spare`.
            let mut lanes = [None; LANES];
            for (lane, spare) in lanes.iter_mut().zip(self.spare.chunks_mut(width)) {
                for place in waiting.by_ref() {
                    let (meter, block) = ((self.first + place) / count, (self.first + place) % count);
                    let mut readings = self.blocks.borrow(self.kwh.row(meter), block);
                    if !readings.is_some_and(is_whole) {
                        self.blocks.copy(self.kwh.row(meter), block, spare);
                        if !self.filling.fill(spare) {
                            continue;
                        }
                        readings = None;
                    }
                    *lane = Some((place, readings));
                    break;
                }
            }
            let curves = std::array::from_fn(|lane| match lanes[lane] {
                Some((_, Some(readings))) => readings,
                _ => &self.spare[lane * width..][..width],
            });
            let energies = self.cascade.energies::<S>(curves);
            for (lane, &(place, _)) in lanes.iter().flatten().enumerate() {
                let out = &mut self.energies[place * energies.len()..];
                out.iter_mut().zip(energies).for_each(|(out, level)| *out = level[lane] as f32);
            }
        }
    }
}

#[inline(always)]
fn is_whole(values: &[f32]) -> bool {
    // Without an early exit, the loop is vectorised.
    values.iter().fold(true, |whole, value| whole & value.is_finite())
}

#[derive(Clone, Copy)]
struct Filling {
    /// Slots in a day.
    period: usize,
    /// The fewest readings in a usable block.
    least: f64,
}

impl Filling {
    /// Fills the gaps, unless there are too many.
    #[inline(always)]
    fn fill(self, block: &mut [f32]) -> bool {
        let present = block.iter().filter(|value| value.is_finite()).count();
        if (present as f64) < self.least || present == block.len() {
            return present == block.len();
        }
        let (mut sums, mut counts) = (vec![0.0; self.period], vec![0.0; self.period]);
        for day in block.chunks(self.period) {
            for ((&value, sum), count) in day.iter().zip(&mut sums).zip(&mut counts) {
                *sum += if value.is_finite() { f64::from(value) } else { 0.0 };
                *count += if value.is_finite() { 1.0 } else { 0.0 };
            }
        }
        let overall = sums.iter().sum::<f64>() / present as f64;
        for (sum, &count) in sums.iter_mut().zip(&counts) {
            *sum = if count > 0.0 { *sum / count } else { overall };
        }
        for day in block.chunks_mut(self.period) {
            for (value, &usual) in day.iter_mut().zip(&sums) {
                *value = if value.is_finite() { *value } else { usual as f32 };
            }
        }
        true
    }
}
