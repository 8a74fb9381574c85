//! The marks that large equipment leaves on a week of readings.
//!
//! The week's routine is its second lowest reading at each time of day: what happens on nearly every day.
//! A burst is the most by which the readings stay above the routine for `hold` intervals on end.
//! A slow charger draws no more than an oven does, but for longer, so what is held for hours counts for more.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{METERS_PER_TASK, Selection};
use crate::{Error, Matrix, Result, require};

/// Mean export, the largest burst, the largest that starts at night, and the routine's mean import in the
/// night less that in the rest of the day. All are in kWh an interval.
pub const LOADS: usize = 4;

/// An excess that is held for this many hours counts this many times in the largest burst.
const LONG_HOURS: usize = 4;
const LONG_WEIGHT: f32 = 1.7;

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
    require(day.is_multiple_of(24), Error::Shape, "an hour must have a whole number of intervals")?;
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
    fn with_simd<S: Simd>(self, simd: S) {
        const { assert!(24 % S::F32_LANES == 0, "a day must fill whole vectors") };
        let (length, count) = (self.weeks.width(), self.weeks.len());
        let (mut spare, mut work) = (vec![0.0; length], Work::new(simd, length / 7));
        for (index, out) in self.out.as_chunks_mut::<LOADS>().0.iter_mut().enumerate() {
            let week = self.weeks.get(self.kwh.row(self.first + index / count), index % count, &mut spare);
            if let Some(export) = work.take_in(week) {
                let (burst, night_burst) = work.bursts(self.times);
                let (night, day) = work.routine.split_at(self.times.morning);
                *out = [export, burst, night_burst, work.mean_import(night) - work.mean_import(day)];
            }
        }
    }
}

struct Work<S: Simd> {
    simd: S,
    /// Infinite at a time with under two readings.
    routine: Vec<f32>,
    /// Above the routine, and what is held from each interval on. Both end in a day of zeros.
    excess: Vec<f32>,
    held: Vec<f32>,
    /// The most that is held from each time of day on.
    peaks: Vec<f32>,
}

impl<S: Simd> Work<S> {
    fn new(simd: S, day: usize) -> Self {
        let zeros = |days: usize| vec![0.0; days * day];
        Self { simd, routine: zeros(1), excess: zeros(8), held: zeros(8), peaks: zeros(1) }
    }

    /// Finds the routine and the excess. Gives the mean export, unless the week has no readings.
    #[inline(always)]
    fn take_in(&mut self, week: &[f32]) -> Option<f32> {
        let simd = self.simd;
        let (zero, one, infinity) =
            (simd.splat_f32s(0.0), simd.splat_f32s(1.0), simd.splat_f32s(f32::INFINITY));
        let (week, routine) = (S::as_simd_f32s(week).0, S::as_mut_simd_f32s(&mut self.routine).0);
        let (excess, width) = (S::as_mut_simd_f32s(&mut self.excess).0, routine.len());
        let (mut readings, mut export) = (zero, zero);
        for (time, routine) in routine.iter_mut().enumerate() {
            let (mut lowest, mut second) = (infinity, infinity);
            for day in 0..7 {
                let kwh = week[day * width + time];
                let present = simd.equal_f32s(kwh, kwh);
                let kwh = simd.select_f32s(present, kwh, infinity);
                readings = simd.add_f32s(readings, simd.select_f32s(present, one, zero));
                export = simd.sub_f32s(export, simd.min_f32s(kwh, zero));
                second = simd.min_f32s(simd.max_f32s(kwh, lowest), second);
                lowest = simd.min_f32s(kwh, lowest);
            }
            *routine = second;
            // A cloud over solar panels is no burst, so only import counts.
            let usual = simd.max_f32s(second, zero);
            for day in 0..7 {
                let above = simd.sub_f32s(week[day * width + time], usual);
                excess[day * width + time] =
                    simd.select_f32s(simd.greater_than_f32s(above, zero), above, zero);
            }
        }
        let readings = simd.reduce_sum_f32s(readings);
        if readings > 0.0 { Some(simd.reduce_sum_f32s(export) / readings) } else { None }
    }

    /// The largest burst, and the largest that starts at night.
    #[inline(always)]
    fn bursts(&mut self, times: &LoadTimes) -> (f32, f32) {
        let (simd, width) = (self.simd, self.routine.len());
        let held = &mut self.held[..7 * width];
        held.copy_from_slice(&self.excess[..7 * width]);
        for later in 1..times.hold {
            lower_to(simd, held, &self.excess[later..]);
        }
        let peaks = S::as_mut_simd_f32s(&mut self.peaks).0;
        peaks.fill(simd.splat_f32s(0.0));
        for day in S::as_simd_f32s(held).0.chunks_exact(peaks.len()) {
            for (peak, &held) in peaks.iter_mut().zip(day) {
                *peak = simd.max_f32s(*peak, held);
            }
        }
        // Stretches of `hold` that start at these offsets cover a long one. The excess is no longer needed.
        let last = (LONG_HOURS * width / 24).saturating_sub(times.hold);
        let long = &mut self.excess[..7 * width];
        long.copy_from_slice(&self.held[last..][..7 * width]);
        for offset in (0..last).step_by(times.hold) {
            lower_to(simd, long, &self.held[offset..]);
        }
        let (early, late) = (&self.peaks[..times.waking.start], &self.peaks[times.waking.end..]);
        (
            highest(simd, &self.peaks).max(LONG_WEIGHT * highest(simd, long)),
            highest(simd, early).max(highest(simd, late)),
        )
    }

    /// Over the times of day at which the routine is known.
    #[inline(always)]
    fn mean_import(&self, routine: &[f32]) -> f32 {
        let simd = self.simd;
        let (zero, one, infinity) =
            (simd.splat_f32s(0.0), simd.splat_f32s(1.0), simd.splat_f32s(f32::INFINITY));
        let ((whole, rest), mut sums, mut counts) = (S::as_simd_f32s(routine), zero, zero);
        for &kwh in whole {
            let known = simd.less_than_f32s(kwh, infinity);
            sums = simd.add_f32s(sums, simd.select_f32s(known, simd.max_f32s(kwh, zero), zero));
            counts = simd.add_f32s(counts, simd.select_f32s(known, one, zero));
        }
        let (mut sum, mut count) = (simd.reduce_sum_f32s(sums), simd.reduce_sum_f32s(counts));
        for kwh in rest.iter().filter(|kwh| kwh.is_finite()) {
            (sum, count) = (sum + kwh.max(0.0), count + 1.0);
        }
        sum / count
    }
}

/// Lowers each of `values`, which fill whole vectors, to its limit.
#[inline(always)]
fn lower_to<S: Simd>(simd: S, values: &mut [f32], limits: &[f32]) {
    for (value, &limit) in S::as_mut_simd_f32s(values).0.iter_mut().zip(S::as_simd_f32s(limits).0) {
        *value = simd.min_f32s(*value, limit);
    }
}

/// At least zero.
#[inline(always)]
fn highest<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let ((whole, rest), mut lanes) = (S::as_simd_f32s(values), simd.splat_f32s(0.0));
    for &values in whole {
        lanes = simd.max_f32s(lanes, values);
    }
    rest.iter().copied().fold(simd.reduce_max_f32s(lanes), f32::max)
}
