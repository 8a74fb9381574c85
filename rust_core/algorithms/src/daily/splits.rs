//! Median profiles of random equal parts of each meter's days, for the split-day validation of Jain,
//! AlSkaif and Dev (SEST 2020).
//!
//! A time of day is sorted once for all trials. A part's median is then found by walking the days in that
//! order and counting those that belong to the part, for many parts at once, one in each SIMD lane.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::Selection;
use super::random::Random;
use super::rank::{key, value};
use crate::{Error, Matrix, Result, require};

const LANES: usize = 32;
/// Days are counted in 16 bits.
const MOST_DAYS: usize = i16::MAX as usize;
const MOST_PARTS: usize = 1 << 20;

type Lanes = [i16; LANES];

/// Meters x parts x times of day. Trial `t` shuffles a meter's days that have a reading and deals them
/// into `partitions[t]` parts, which follow those of the trial before. The deal depends only on the
/// meter's seed and its number of such days. A part with no reading at a time of day has NaN there.
pub fn split_medians(
    kwh: Matrix<f32>,
    columns: Matrix<i64>,
    seeds: &[i64],
    partitions: &[i64],
) -> Result<Vec<f32>> {
    require(columns.rows() <= MOST_DAYS, Error::Shape, "a split spans at most 32,767 days")?;
    require(seeds.len() == kwh.rows(), Error::Shape, "each meter needs one seed")?;
    require(partitions.iter().all(|p| (1..=64).contains(p)), Error::Value, "a trial has 1 to 64 parts")?;
    let parts = partitions.iter().sum::<i64>() as usize;
    require(parts <= MOST_PARTS, Error::Value, "there are too many trials")?;
    let days = Selection::new(columns, kwh.columns());
    let mut medians = vec![0.0; kwh.rows() * parts * days.width()];
    if !medians.is_empty() {
        medians.par_chunks_mut(parts * days.width()).zip(seeds).enumerate().for_each(
            |(meter, (out, &seed))| {
                Arch::new().dispatch(Task { readings: kwh.row(meter), days: &days, seed, partitions, out })
            },
        );
    }
    Ok(medians)
}

struct Task<'a> {
    readings: &'a [f32],
    days: &'a Selection<'a>,
    seed: i64,
    partitions: &'a [i64],
    out: &'a mut [f32],
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let width = self.days.width();
        let (mut table, mut spare) = (Vec::with_capacity(self.days.len() * width), vec![0.0; width]);
        for day in 0..self.days.len() {
            let readings = self.days.get(self.readings, day, &mut spare);
            if readings.iter().any(|reading| !reading.is_nan()) {
                table.extend_from_slice(readings);
            }
        }
        let count = table.len() / width;
        if count == 0 {
            return self.out.fill(f32::NAN);
        }
        let members = deal(count, self.partitions, self.seed);
        let sizes: Vec<Lanes> = members.chunks(count).map(|days| tally(days.iter())).collect();
        let mut order = vec![0i64; count];
        for time in 0..width {
            for (day, entry) in order.iter_mut().enumerate() {
                *entry = i64::from(key(table[day * width + time])) << 16 | day as i64;
            }
            order.sort_unstable();
            let (present, gaps) = order.split_at(order.partition_point(|&entry| !reading(entry).is_nan()));
            for ((days, size), out) in
                members.chunks(count).zip(&sizes).zip(self.out.chunks_mut(LANES * width))
            {
                let missing = tally(gaps.iter().map(|&entry| &days[day_of(entry)]));
                let [lower, upper] = middles(present, days, std::array::from_fn(|at| size[at] - missing[at]));
                let at = |place: i16| present.get(place as usize).map_or(f32::NAN, |&entry| reading(entry));
                for (lane, profile) in out.chunks_mut(width).enumerate() {
                    profile[time] = at(lower[lane]).midpoint(at(upper[lane]));
                }
            }
        }
    }
}

#[inline(always)]
fn reading(entry: i64) -> f32 {
    value((entry >> 16) as i32)
}

#[inline(always)]
fn day_of(entry: i64) -> usize {
    usize::from(entry as u16)
}

/// For each group of LANES parts and each day, 1 in the lanes of the parts that hold the day.
#[inline(always)]
fn deal(days: usize, partitions: &[i64], seed: i64) -> Vec<Lanes> {
    let parts = partitions.iter().sum::<i64>() as usize;
    let mut members = vec![[0; LANES]; parts.div_ceil(LANES) * days];
    let (mut random, mut deck) = (Random::new(seed, 0, 0), (0..days).collect::<Vec<_>>());
    let mut part = 0;
    for &hands in partitions {
        let hands = hands as usize;
        for hand in 0..hands {
            let held = &mut members[part / LANES * days..][..days];
            for place in hand * days / hands..(hand + 1) * days / hands {
                // Fisher and Yates' shuffle, but the last hand simply takes what is left.
                if hand + 1 < hands {
                    deck.swap(place, place + random.below(days - place));
                }
                held[deck[place]][part % LANES] = 1;
            }
            part += 1;
        }
    }
    members
}

#[inline(always)]
fn tally<'a>(days: impl Iterator<Item = &'a Lanes>) -> Lanes {
    let mut total = [0; LANES];
    for day in days {
        total.iter_mut().zip(day).for_each(|(total, member)| *total += member);
    }
    total
}

/// The places in `order` of each part's two middle readings: past its end for an empty part.
#[inline(always)]
fn middles(order: &[i64], days: &[Lanes], sizes: Lanes) -> [Lanes; 2] {
    // Members seen so far, less the rank sought: negative until the walk reaches that rank.
    let mut short = sizes.map(|size| -(size + 1) / 2);
    let even = sizes.map(|size| 1 - size % 2);
    let (mut lower, mut upper) = ([0; LANES], [0; LANES]);
    for stretch in order.chunks(32) {
        for &entry in stretch {
            let members = days[day_of(entry)];
            for lane in 0..LANES {
                short[lane] += members[lane];
                lower[lane] += i16::from(short[lane] < 0);
                upper[lane] += i16::from(short[lane] < even[lane]);
            }
        }
        if short.iter().zip(&even).fold(true, |all, (short, even)| all & (short >= even)) {
            break;
        }
    }
    [lower, upper]
}
