//! The marks that large equipment leaves on a week of readings.
//!
//! The week's routine is its second lowest reading at each time of day: what happens on nearly every day.
//! A burst is the most by which the readings stay above the routine for `hold` intervals on end.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{METERS_PER_TASK, Selection};
use crate::{Error, Matrix, Result, require};

/// Mean export, the largest burst, the largest that starts at night, and the routine's mean import in the
/// night less that in the rest of the day. All are in kWh an interval.
pub const LOADS: usize = 4;

/// Times of day, counted in intervals.
pub struct LoadTimes {
    pub hold: usize,
    /// The night runs from midnight to this.
    pub morning: usize,
    /// A night's burst starts outside these.
    pub waking: Range<usize>,
}

/// Meters x weeks x `LOADS`. Each row of `columns` is a week of seven days. A week of gaps gives NaN.
pub fn weekly_loads(kwh: Matrix<f32>, columns: Matrix<i64>, times: &LoadTimes) -> Result<Vec<f32>> {
    let day = columns.columns() / 7;
    require(day > 0 && 7 * day == columns.columns(), Error::Shape, "a week must have seven equal days")?;
    let ordered = times.waking.start <= times.waking.end && times.waking.end <= day;
    let inside = (1..=day).contains(&times.hold) && (1..day).contains(&times.morning) && ordered;
    require(inside, Error::Value, "the times must lie within a day")?;
    let weeks = Selection::new(columns, kwh.columns());
    let mut loads = vec![f32::NAN; kwh.rows() * weeks.len() * LOADS];
    loads.par_chunks_mut((METERS_PER_TASK * weeks.len() * LOADS).max(1)).enumerate().for_each(
        |(task, out)| {
            Arch::new().dispatch(Task { kwh, first: task * METERS_PER_TASK, weeks: &weeks, times, out })
        },
    );
    Ok(loads)
}

struct Task<'a> {
    kwh: Matrix<'a, f32>,
    first: usize,
    weeks: &'a Selection<'a>,
    times: &'a LoadTimes,
    out: &'a mut [f32],
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (length, count) = (self.weeks.width(), self.weeks.len());
        let (mut spare, mut work) = (vec![0.0; length], Work::new(length / 7, self.times.hold));
        for (index, out) in self.out.as_chunks_mut::<LOADS>().0.iter_mut().enumerate() {
            let week = self.weeks.get(self.kwh.row(self.first + index / count), index % count, &mut spare);
            let readings = week.iter().map(|kwh| u32::from(!kwh.is_nan())).sum::<u32>();
            if readings > 0 {
                let export = fold(week, |sum, kwh| sum + larger(-kwh, 0.0), |a, b| a + b) / readings as f32;
                let nightly = work.routine(week, self.times.morning);
                let (burst, night_burst) = work.bursts(week, self.times);
                *out = [export, burst, night_burst, nightly];
            }
        }
    }
}

struct Work {
    lowest: Vec<f32>,
    routine: Vec<f32>,
    /// Above the routine, with zeros past the week's end.
    excess: Vec<f32>,
    held: Vec<f32>,
    peaks: Vec<f32>,
}

impl Work {
    fn new(day: usize, hold: usize) -> Self {
        let zeros = |length| vec![0.0; length];
        let (excess, held) = (zeros(7 * day + hold), zeros(7 * day));
        Self { lowest: zeros(day), routine: zeros(day), excess, held, peaks: zeros(day) }
    }

    /// Finds the routine, which is infinite at a time with under two readings, and gives its night's excess.
    #[inline(always)]
    fn routine(&mut self, week: &[f32], morning: usize) -> f32 {
        self.lowest.fill(f32::INFINITY);
        self.routine.fill(f32::INFINITY);
        for day in week.chunks_exact(self.routine.len()) {
            for ((lowest, second), &kwh) in self.lowest.iter_mut().zip(&mut self.routine).zip(day) {
                let kwh = smaller(kwh, f32::INFINITY);
                *second = smaller(larger(kwh, *lowest), *second);
                *lowest = smaller(kwh, *lowest);
            }
        }
        let (night, day) = self.routine.split_at(morning);
        mean_import(night) - mean_import(day)
    }

    #[inline(always)]
    fn bursts(&mut self, week: &[f32], times: &LoadTimes) -> (f32, f32) {
        let width = self.routine.len();
        for (excess, day) in self.excess.chunks_exact_mut(width).zip(week.chunks_exact(width)) {
            for ((excess, kwh), &usual) in excess.iter_mut().zip(day).zip(&self.routine) {
                // A cloud over solar panels is no burst, so only import counts.
                *excess = larger(kwh - larger(usual, 0.0), 0.0);
            }
        }
        self.held.copy_from_slice(&self.excess[..week.len()]);
        for later in 1..times.hold {
            self.held.iter_mut().zip(&self.excess[later..]).for_each(|(a, &b)| *a = smaller(*a, b));
        }
        self.peaks.fill(0.0);
        for day in self.held.chunks_exact(width) {
            self.peaks.iter_mut().zip(day).for_each(|(peak, &held)| *peak = larger(held, *peak));
        }
        let highest = |part: &[f32]| fold(part, larger, larger);
        let at_night =
            larger(highest(&self.peaks[..times.waking.start]), highest(&self.peaks[times.waking.end..]));
        (highest(&self.peaks), at_night)
    }
}

#[inline(always)]
fn mean_import(routine: &[f32]) -> f32 {
    let known = routine.iter().map(|kwh| u32::from(kwh.is_finite())).sum::<u32>();
    let add = |sum, kwh: f32| sum + if kwh.is_finite() { larger(kwh, 0.0) } else { 0.0 };
    fold(routine, add, |a, b| a + b) / known as f32
}

/// Folds from zero in independent lanes, which the compiler can make one SIMD register, and joins them.
#[inline(always)]
fn fold(values: &[f32], step: impl Fn(f32, f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (whole, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for values in whole {
        lanes = std::array::from_fn(|lane| step(lanes[lane], values[lane]));
    }
    lanes.into_iter().fold(rest.iter().copied().fold(0.0, &step), join)
}

/// `b` if `a` is NaN. Unlike `f32::max`, this is one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `b` if `a` is NaN.
#[inline(always)]
fn smaller(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}
