//! A week's mean, and the marks that large equipment leaves on its readings.
//!
//! The week's routine is its second lowest reading at each time of day: what happens on nearly every day.
//! A burst is the most by which the readings stay above the routine for `hold` intervals on end.
//! A slow charger draws no more than an oven does, but for longer, so what is held for hours counts for more.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{METERS_PER_TASK, Selection};
use crate::{Error, Matrix, Result, require};

/// The mean, the night's mean import, mean export, the largest burst, the largest that starts at night, and
/// the routine's mean import in the night less that in the rest of the day. All are in kWh an interval.
pub const LOADS: usize = 6;

/// An excess that is held for this many hours counts this many times in the largest burst.
const LONG_HOURS: usize = 4;
const LONG_WEIGHT: f32 = 1.7;

/// Times of day are counted in intervals.
pub struct LoadTimes {
    pub hold: usize,
    /// Bursts are sought only in each meter's last so many usable weeks, and are NaN in the others.
    pub burst_weeks: usize,
    /// The night runs from midnight to this.
    pub morning: usize,
    /// A night's burst starts outside these.
    pub waking: Range<usize>,
}

/// Meters x weeks x `LOADS`. Each row of `columns` is a week of seven days. A week with less than the share
/// `least_present` of its readings gives NaN. In the mean, a gap counts as the week's mean for its time of day.
pub fn weekly_loads(
    kwh: Matrix<f32>,
    columns: Matrix<i64>,
    least_present: f64,
    times: &LoadTimes,
) -> Result<Vec<f32>> {
    let day = columns.columns() / 7;
    require(day > 0 && 7 * day == columns.columns(), Error::Shape, "a week must have seven equal days")?;
    require(day.is_multiple_of(24), Error::Shape, "an hour must have a whole number of intervals")?;
    let ordered = times.waking.start <= times.waking.end && times.waking.end <= day;
    let inside = (1..=day).contains(&times.hold) && (1..day).contains(&times.morning) && ordered;
    require(inside, Error::Value, "the times must lie within a day")?;
    let weeks = Selection::new(columns, kwh.columns());
    let least = (least_present * weeks.width() as f64).max(1.0);
    let mut loads = vec![f32::NAN; kwh.rows() * weeks.len() * LOADS];
    loads.par_chunks_mut((METERS_PER_TASK * weeks.len() * LOADS).max(1)).enumerate().for_each(
        |(task, out)| {
            Arch::new().dispatch(Task {
                kwh,
                first: task * METERS_PER_TASK,
                weeks: &weeks,
                least,
                times,
                out,
            })
        },
    );
    Ok(loads)
}

struct Task<'a> {
    kwh: Matrix<'a, f32>,
    first: usize,
    weeks: &'a Selection<'a>,
    /// The fewest readings in a usable week.
    least: f64,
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
        for (meter, out) in (self.first..).zip(self.out.as_chunks_mut::<LOADS>().0.chunks_mut(count)) {
            let kwh = self.kwh.row(meter);
            for (index, out) in out.iter_mut().enumerate() {
                let totals = work.take_in(self.weeks.get(kwh, index, &mut spare));
                if f64::from(totals.readings) >= self.least {
                    let (night, day) = work.routine.split_at(self.times.morning);
                    let nightly = work.mean_import(night) - work.mean_import(day);
                    let night_mean = work.mean_import(&work.means[..self.times.morning]);
                    *out = [totals.mean, night_mean, totals.export, f32::NAN, f32::NAN, nightly];
                }
            }
            let usable = out.iter_mut().enumerate().filter(|(_, out)| !out[0].is_nan());
            for (index, out) in usable.rev().take(self.times.burst_weeks) {
                let week = self.weeks.get(kwh, index, &mut spare);
                work.take_in(week);
                (out[3], out[4]) = work.bursts(week, self.times);
            }
        }
    }
}

struct Totals {
    readings: f32,
    mean: f32,
    export: f32,
}

struct Work<S: Simd> {
    simd: S,
    /// Infinite at a time with under two readings.
    routine: Vec<f32>,
    /// For each time of day. NaN at one with no reading.
    means: Vec<f32>,
    /// Above the routine, and what is held from each interval on. Both end in a day of zeros.
    excess: Vec<f32>,
    held: Vec<f32>,
    /// The most that is held from each time of day on.
    peaks: Vec<f32>,
}

impl<S: Simd> Work<S> {
    fn new(simd: S, day: usize) -> Self {
        let zeros = |days: usize| vec![0.0; days * day];
        Self { simd, routine: zeros(1), means: zeros(1), excess: zeros(8), held: zeros(8), peaks: zeros(1) }
    }

    /// Finds the routine and the means.
    #[inline(always)]
    fn take_in(&mut self, week: &[f32]) -> Totals {
        let simd = self.simd;
        let (zero, one, infinity) =
            (simd.splat_f32s(0.0), simd.splat_f32s(1.0), simd.splat_f32s(f32::INFINITY));
        let (week, routine) = (S::as_simd_f32s(week).0, S::as_mut_simd_f32s(&mut self.routine).0);
        let width = routine.len();
        let (mut readings, mut total, mut export, mut means, mut blank) = (zero, zero, zero, zero, zero);
        let by_time = routine.iter_mut().zip(S::as_mut_simd_f32s(&mut self.means).0);
        for (time, (routine, mean)) in by_time.enumerate() {
            let (mut lowest, mut second, mut count, mut sum) = (infinity, infinity, zero, zero);
            for day in 0..7 {
                let kwh = week[day * width + time];
                let present = simd.equal_f32s(kwh, kwh);
                count = simd.add_f32s(count, simd.select_f32s(present, one, zero));
                sum = simd.add_f32s(sum, simd.select_f32s(present, kwh, zero));
                let kwh = simd.select_f32s(present, kwh, infinity);
                export = simd.sub_f32s(export, simd.min_f32s(kwh, zero));
                second = simd.min_f32s(simd.max_f32s(kwh, lowest), second);
                lowest = simd.min_f32s(kwh, lowest);
            }
            (*routine, *mean) = (second, simd.div_f32s(sum, count));
            (readings, total) = (simd.add_f32s(readings, count), simd.add_f32s(total, sum));
            means = simd.add_f32s(means, simd.select_f32s(simd.equal_f32s(count, zero), zero, *mean));
            blank = simd.add_f32s(blank, simd.select_f32s(simd.equal_f32s(count, zero), one, zero));
        }
        let readings = simd.reduce_sum_f32s(readings);
        // A time of day with no reading counts as the mean of all readings.
        let blank = simd.reduce_sum_f32s(blank) * simd.reduce_sum_f32s(total) / readings;
        let mean = (simd.reduce_sum_f32s(means) + blank) / self.routine.len() as f32;
        Totals { readings, mean, export: simd.reduce_sum_f32s(export) / readings }
    }

    /// The largest burst of the week that was last taken in, and the largest that starts at night.
    #[inline(always)]
    fn bursts(&mut self, week: &[f32], times: &LoadTimes) -> (f32, f32) {
        let (simd, width) = (self.simd, self.routine.len());
        let (zero, routine) = (simd.splat_f32s(0.0), S::as_simd_f32s(&self.routine).0);
        let excess = S::as_mut_simd_f32s(&mut self.excess).0.chunks_exact_mut(routine.len());
        for (excess, day) in excess.zip(S::as_simd_f32s(week).0.chunks_exact(routine.len())) {
            for ((excess, &kwh), &usual) in excess.iter_mut().zip(day).zip(routine) {
                // A cloud over solar panels is no burst, so only import counts.
                let above = simd.sub_f32s(kwh, simd.max_f32s(usual, zero));
                *excess = simd.select_f32s(simd.greater_than_f32s(above, zero), above, zero);
            }
        }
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

    /// Over the times of day at which the profile is known.
    #[inline(always)]
    fn mean_import(&self, profile: &[f32]) -> f32 {
        let simd = self.simd;
        let (zero, one, infinity) =
            (simd.splat_f32s(0.0), simd.splat_f32s(1.0), simd.splat_f32s(f32::INFINITY));
        let ((whole, rest), mut sums, mut counts) = (S::as_simd_f32s(profile), zero, zero);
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
