//! Quantiles by Batcher's merge exchange (Knuth, TAOCP 5.2.2, algorithm M). A sorting network has no
//! branches, so it sorts the days of many times of day at once, one in each SIMD lane.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::rank::{GAP, key, value};
use super::{METERS_PER_TASK, Selection};
use crate::{Error, Matrix, Result, require};

const LANES: usize = 16;
/// The network grows as n log^2 n. This is 179 years.
const MOST_DAYS: usize = 1 << 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([i32; LANES]);

/// Meters x times of day: the median over days, or NaN where no day has a reading.
pub fn daily_medians(kwh: Matrix<f32>, columns: Matrix<i64>) -> Result<Vec<f32>> {
    daily_quantiles(kwh, columns, &[0.5])
}

/// Meters x levels x times of day: quantiles over days, interpolated between ranks as NumPy's are.
pub fn daily_quantiles(kwh: Matrix<f32>, columns: Matrix<i64>, levels: &[f64]) -> Result<Vec<f32>> {
    require(columns.rows() <= MOST_DAYS, Error::Shape, "a quantile spans at most 65,536 days")?;
    require(levels.iter().all(|level| (0.0..=1.0).contains(level)), Error::Value, "levels lie from 0 to 1")?;
    let days = Selection::new(columns, kwh.columns());
    let each = levels.len() * days.width();
    let mut quantiles = vec![f32::NAN; kwh.rows() * each];
    if quantiles.is_empty() || days.len() == 0 {
        return Ok(quantiles);
    }
    let network = merge_exchange(days.len());
    quantiles.par_chunks_mut(METERS_PER_TASK * each).enumerate().for_each(|(task, out)| {
        let first = task * METERS_PER_TASK;
        Arch::new().dispatch(Task { kwh, first, days: &days, network: &network, levels, out })
    });
    Ok(quantiles)
}

fn merge_exchange(n: usize) -> Vec<[u16; 2]> {
    let mut pairs = Vec::new();
    let top = n.next_power_of_two() / 2;
    let mut p = top;
    while p > 0 {
        let (mut q, mut r, mut d) = (top, 0, p);
        while d > 0 {
            pairs.extend((0..n - d).filter(|i| i & p == r).map(|i| [i as u16, (i + d) as u16]));
            (d, q, r) = (q - p, q / 2, p);
        }
        p /= 2;
    }
    pairs
}

struct Task<'a> {
    kwh: Matrix<'a, f32>,
    first: usize,
    days: &'a Selection<'a>,
    network: &'a [[u16; 2]],
    levels: &'a [f64],
    out: &'a mut [f32],
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (count, width) = (self.days.len(), self.days.width());
        let mut spare = vec![0.0; width];
        // For each group of LANES times of day, its days.
        let mut table = vec![Lanes([0; LANES]); width.div_ceil(LANES) * count];
        for (meter, out) in (self.first..).zip(self.out.chunks_mut(self.levels.len() * width)) {
            for day in 0..count {
                let (whole, rest) = self.days.get(self.kwh.row(meter), day, &mut spare).as_chunks::<LANES>();
                for (group, values) in whole.iter().enumerate() {
                    put(values, &mut table[group * count + day]);
                }
                if !rest.is_empty() {
                    put(rest, &mut table[whole.len() * count + day]);
                }
            }
            for (group, days) in table.chunks_mut(count).enumerate() {
                let present = sort(days, self.network);
                for (&level, out) in self.levels.iter().zip(out.chunks_mut(width)) {
                    for (lane, (quantile, present)) in
                        out[group * LANES..].iter_mut().zip(present).enumerate()
                    {
                        if present > 0 {
                            *quantile = between(days, lane, level * f64::from(present - 1));
                        }
                    }
                }
            }
        }
    }
}

/// A sorted lane's value at a rank that need not be whole.
#[inline(always)]
fn between(days: &[Lanes], lane: usize, rank: f64) -> f32 {
    let below = rank as u32;
    let (share, at) = (rank - f64::from(below), |rank: u32| value(days[rank as usize].0[lane]));
    if share == 0.0 {
        return at(below);
    }
    ((1.0 - share) * f64::from(at(below)) + share * f64::from(at(below + 1))) as f32
}

#[inline(always)]
fn put(readings: &[f32], lanes: &mut Lanes) {
    lanes.0.iter_mut().zip(readings).for_each(|(lane, &reading)| *lane = key(reading));
}

/// Sorts each lane with its gaps last, and counts its readings.
#[inline(always)]
fn sort(days: &mut [Lanes], network: &[[u16; 2]]) -> [u32; LANES] {
    let mut present = [0; LANES];
    for day in days.iter() {
        present.iter_mut().zip(day.0).for_each(|(present, key)| *present += u32::from(key != GAP));
    }
    for &[i, j] in network {
        let (a, b) = (days[usize::from(i)].0, days[usize::from(j)].0);
        days[usize::from(i)].0 = std::array::from_fn(|lane| a[lane].min(b[lane]));
        days[usize::from(j)].0 = std::array::from_fn(|lane| a[lane].max(b[lane]));
    }
    present
}
