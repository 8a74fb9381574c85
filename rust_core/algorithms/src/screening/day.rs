//! One pass over a day's readings. An ordinary day of a home needs nothing more.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::series::Calendar;
use super::still::{FEWEST_REPEATS, FLAT};

/// So many readings at an end of the day show a factor that holds for only a part of it.
pub const EDGE_READINGS: usize = 8;
/// To count calm readings, each is compared with the one this many hours before it.
pub const CALM_HOURS: usize = 2;

/// A size is an absolute value.
#[derive(Clone, Copy, Default)]
pub struct Day {
    pub count: usize,
    /// The mean, the least and the greatest size.
    pub level: f32,
    pub floor: f32,
    pub peak: f32,
    pub lowest: f32,
    /// At least as many readings as end a run of `FEWEST_REPEATS` equal ones.
    pub repeats: f32,
    /// For each tolerance of `FLAT`, the readings that are so near the one `CALM_HOURS` before.
    pub calm: [f32; 2],
    /// Whether the first readings, and the last ones, may have a common factor in Wh.
    pub round_edges: [bool; 2],
    /// As from `resolution`. It is 1 unless the first readings are round.
    pub resolution: u64,
    pub exports_at_midnight: bool,
}

impl Day {
    pub fn energy(&self) -> f32 {
        self.level * self.count as f32
    }
}

/// A `Day` for each day of the calendar. Those outside `wanted` are empty.
pub fn summaries(kwh: &[f32], calendar: &Calendar, wanted: Range<usize>) -> Vec<Day> {
    Arch::new().dispatch(Summaries { kwh, calendar, wanted })
}

struct Summaries<'a> {
    kwh: &'a [f32],
    calendar: &'a Calendar<'a>,
    wanted: Range<usize>,
}

impl WithSimd for Summaries<'_> {
    type Output = Vec<Day>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Day> {
        let lag = self.calendar.intervals(CALM_HOURS);
        let back = lag.max(FEWEST_REPEATS - 1);
        let (mut days, mut spare) = (Vec::with_capacity(self.calendar.days()), Vec::new());
        days.resize(self.wanted.start, Day::default());
        for day in self.wanted {
            let Range { start, end } = self.calendar.columns(day);
            let padded = if start >= back && (end - start).is_multiple_of(S::F32_LANES) {
                &self.kwh[start - back..end]
            } else {
                spare.clear();
                spare.resize(back.saturating_sub(start), f32::NAN);
                spare.extend_from_slice(&self.kwh[start.saturating_sub(back)..end]);
                spare.resize(back + (end - start).next_multiple_of(S::F32_LANES), f32::NAN);
                &spare
            };
            days.push(summary(simd, &self.kwh[start..end], padded, back, lag));
        }
        days.resize(self.calendar.days(), Day::default());
        days
    }
}

/// `padded` has `back` earlier readings, then `readings`, then gaps up to a whole number of vectors.
#[inline(always)]
fn summary<S: Simd>(simd: S, readings: &[f32], padded: &[f32], back: usize, lag: usize) -> Day {
    let earlier = |by: usize| S::as_simd_f32s(&padded[back - by..][..padded.len() - back]).0;
    let (now, last, run_start, hours_ago) =
        (earlier(0), earlier(1), earlier(FEWEST_REPEATS - 1), earlier(lag));
    let (zero, one, infinity) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0), simd.splat_f32s(f32::INFINITY));
    let (mut count, mut sum, mut peak, mut repeats, mut calm) = (zero, zero, zero, zero, [zero; 2]);
    let (mut floor, mut lowest) = (infinity, infinity);
    for (place, &value) in now.iter().enumerate() {
        let known = simd.equal_f32s(value, value);
        let size = simd.select_f32s(known, simd.abs_f32s(value), zero);
        let or_infinity = simd.select_f32s(known, value, infinity);
        count = simd.add_f32s(count, simd.select_f32s(known, one, zero));
        sum = simd.add_f32s(sum, size);
        peak = simd.max_f32s(peak, size);
        floor = simd.min_f32s(floor, simd.abs_f32s(or_infinity));
        lowest = simd.min_f32s(lowest, or_infinity);
        let same =
            simd.and_m32s(simd.equal_f32s(value, last[place]), simd.equal_f32s(value, run_start[place]));
        repeats = simd.add_f32s(repeats, simd.select_f32s(same, one, zero));
        let change = simd.abs_f32s(simd.sub_f32s(value, hours_ago[place]));
        for (calm, (tolerance, _)) in calm.iter_mut().zip(FLAT) {
            // The tolerance is a share of any reading of a flat stretch, and this may be its least.
            let allowed = simd.mul_f32s(size, simd.splat_f32s(1.01 * tolerance / (1.0 - tolerance)));
            let near = simd.less_than_or_equal_f32s(change, allowed);
            *calm = simd.add_f32s(*calm, simd.select_f32s(near, one, zero));
        }
    }
    let count = simd.reduce_sum_f32s(count);
    if count == 0.0 {
        return Day::default();
    }
    let round_edges = [may_share_a_factor(readings.first_chunk()), may_share_a_factor(readings.last_chunk())];
    Day {
        count: count as usize,
        level: simd.reduce_sum_f32s(sum) / count,
        floor: simd.reduce_min_f32s(floor),
        peak: simd.reduce_max_f32s(peak),
        lowest: simd.reduce_min_f32s(lowest),
        repeats: simd.reduce_sum_f32s(repeats),
        calm: [simd.reduce_sum_f32s(calm[0]), simd.reduce_sum_f32s(calm[1])],
        round_edges,
        resolution: if round_edges[0] { resolution(readings) } else { 1 },
        exports_at_midnight: (readings[0] < 0.0) | (readings[readings.len() - 1] < 0.0),
    }
}

/// Whether the readings, in Wh, may all be multiples of 2, 3 or 5. Gaps and very large readings may be anything.
#[inline(always)]
fn may_share_a_factor(readings: Option<&[f32; EDGE_READINGS]>) -> bool {
    // Adding this leaves the nearest whole number in a float's last bits, which is quicker than a cast.
    const ROUNDER: f32 = 8_388_608.0;
    let Some(readings) = readings else { return false };
    let mut shared = 0b111;
    for value in readings {
        let wh = if value.abs() < 2000.0 { 1000.0 * value.abs() } else { 0.0 };
        let wh = (wh + ROUNDER).to_bits() - ROUNDER.to_bits();
        let divides = |factor: u32| u32::from(wh.is_multiple_of(factor));
        shared &= divides(2) | divides(3) << 1 | divides(5) << 2;
    }
    shared != 0
}

/// The greatest common divisor of readings in Wh. It is 1 if they are not whole Wh.
#[inline(never)]
pub fn resolution(readings: &[f32]) -> u64 {
    let mut divisor = 0;
    for &value in readings.iter().filter(|value| !value.is_nan()) {
        let wh = f64::from(value.abs()) * 1000.0;
        let mut whole = (wh + 0.5) as u64;
        if (wh - whole as f64).abs() > 0.02 + 1.2e-7 * wh {
            return 1;
        }
        while divisor != 0 {
            (whole, divisor) = (divisor, whole % divisor);
        }
        divisor = whole;
        if divisor == 1 {
            break;
        }
    }
    divisor
}
