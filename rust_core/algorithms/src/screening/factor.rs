//! One wrong factor in a part of the meters, which is lost in each meter's noise and is small in their sum.
//!
//! The meters whose base load has moved one way are gathered. Weather moves such a group gradually, and more at
//! some hours than at others. A wrong factor moves it at one instant, and by the same amount from then on.
//! Sizes are natural logarithms of factors.

use std::ops::Range;

use super::series::{Case, LASTING_DAYS, Ranked, mean};
use super::still::DAYLIGHT;
use super::{Marks, Reason};

const FEWEST_METERS: usize = 5;
/// A base load is the least reading in so many hours. The group must be off for two such blocks.
const BLOCK_HOURS: usize = 4;
/// A meter joins the group if its base load is off by this factor, and unusual.
const BASE_OFF: f32 = 1.25;
/// The least size of a fault, and of its size times its share of the meters.
const SMALLEST: f32 = 0.27;
const SMALLEST_IN_ALL: f32 = 0.07;
/// The step at its start is this many times the usual ones, and this share of its size.
const STEP_NOISES: f32 = 4.5;
const STEP_SHARE: f32 = 0.6;
/// Once the clocks have changed, timers that keep to one time all year make steps of up to this size.
const BEYOND_TIMERS: f32 = 0.5;
/// The least size in a block is this share of the greatest.
const EVEN: f32 = 0.5;

/// Sets the day aside from where such a fault begins, unless it has lasted three days.
pub fn in_part(cases: &[&Case], marks: &mut Marks) {
    if let Some(start) = search(cases, |group, latest, stop, least| group.fault(latest, stop, least)) {
        marks.set(start..cases[0].columns.end, Reason::Shift);
    }
}

/// Whether these few meters give any cause to look at more.
pub fn may_be_in_part(cases: &[&Case]) -> bool {
    search(cases, |_, _, _, _| Some(0)).is_some()
}

/// Tests each group that is well off in the day. `test` takes what `Group::fault` does.
fn search(cases: &[&Case], test: impl Fn(&Group, usize, usize, f32) -> Option<usize>) -> Option<usize> {
    let cases: Vec<&Case> = cases.iter().copied().filter(|case| case.past().len() >= 7).collect();
    let first = cases.first()?;
    let calendar = first.series.calendar;
    let (hour, block) = (calendar.intervals(1), calendar.intervals(BLOCK_HOURS));
    let reported = |&column: &usize| {
        2 * cases.iter().filter(|case| !case.series.kwh[column].is_nan()).count() > cases.len()
    };
    let last = first.columns.clone().rev().find(reported)?;
    let known = last + 1 - first.columns.start;
    if known < 2 * hour + block {
        return None;
    }
    // The small hours show a fault most clearly, and the last ones show one that began during the day.
    for place in [2 * hour, known - block] {
        let (mut lower, mut higher) = (Vec::new(), Vec::new());
        for &case in &cases {
            let own = base_load(case.series.readings(case.day), place, block);
            let (mut sum, mut below, mut above, mut far_below, mut far_above) = (0.0, 0, 0, 0, 0);
            for &day in case.past() {
                let base = base_load(case.series.readings(day), place, block);
                sum += if base > 0.0 { base } else { 0.0 };
                (below, above) = (below + usize::from(base <= own), above + usize::from(base >= own));
                far_below += usize::from((base > 0.0) & (BASE_OFF * base < own));
                far_above += usize::from(base > BASE_OFF * own);
            }
            let days = case.past().len();
            if own > 0.0 && 2 * far_above > days && 6 * below < days {
                lower.push((case, sum / days as f32));
            } else if 2 * far_below > days && 6 * above < days {
                higher.push((case, sum / days as f32));
            }
        }
        for (group, sign) in [(lower, -1.0), (higher, 1.0)] {
            let share = group.len() as f32 / cases.len() as f32;
            if group.len() < FEWEST_METERS || share < SMALLEST_IN_ALL {
                continue;
            }
            let latest = first.columns.start + (place - hour).min(known.saturating_sub(2 * block));
            let (group, least) = (Group::new(&group, sign), SMALLEST.max(SMALLEST_IN_ALL / share));
            // The members were picked for being off in this block, so only the other hours are evidence.
            let picked = first.columns.start + place;
            if mean(group.within(latest..picked).chain(group.within(picked + block..last + 1))) > 0.85 * least
                && let Some(start) = test(&group, latest, last + 1, least)
            {
                return Some(start);
            }
        }
    }
    None
}

/// The least of a block of readings, or NaN if there are none.
#[inline(always)]
fn base_load(readings: &[f32], place: usize, block: usize) -> f32 {
    let lesser = |least: f32, value: f32| if value < least { value } else { least };
    let mut lanes = [f32::INFINITY; BLOCK_HOURS];
    for values in readings[place.min(readings.len() - block)..][..block].as_chunks::<BLOCK_HOURS>().0 {
        lanes.iter_mut().zip(values).for_each(|(least, &value)| *least = lesser(*least, value));
    }
    let least = lesser(lesser(lanes[0], lanes[1]), lesser(lanes[2], lanes[3]));
    if least < f32::INFINITY { least } else { f32::NAN }
}

struct Group<'a> {
    /// Each with its usual base load.
    members: &'a [(&'a Case<'a>, f32)],
    sign: f32,
    /// That of any member, for its days.
    case: &'a Case<'a>,
    /// By column of the window: how far the members are from their reference days, in the group's direction.
    excess: Vec<f32>,
}

impl<'a> Group<'a> {
    fn new(members: &'a [(&'a Case<'a>, f32)], sign: f32) -> Self {
        let case = members
            .iter()
            .map(|member| member.0)
            .max_by_key(|case| case.past().len())
            .unwrap_or(members[0].0);
        let (calendar, window) = (case.series.calendar, case.window.clone());
        let dark: Vec<f32> = window
            .clone()
            .map(|column| f32::from(u8::from(!DAYLIGHT.contains(&calendar.hour(column)))))
            .collect();
        let (mut sums, mut counts) = (vec![0.0f32; window.len()], vec![0.0f32; window.len()]);
        let always = vec![1.0; window.len()];
        let (sums, counts) = pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for &(member, base) in members {
                    // A home that may have panels counts only in the dark.
                    let sunny = member.own.lowest <= 0.0 || member.past_days().any(|day| day.lowest <= 0.0);
                    let (weights, scale) = (if sunny { &dark } else { &always }, 1.0 / base);
                    let readings = member.series.kwh[window.clone()].iter().zip(weights);
                    for ((sum, count), (&value, &weight)) in sums.iter_mut().zip(&mut counts).zip(readings) {
                        let weight = if value.is_nan() { 0.0 } else { weight };
                        *sum += weight * rough_log(value * scale);
                        *count += weight;
                    }
                }
                (sums, counts)
            },
        );
        let logs: Vec<f32> = sums.iter().zip(counts).map(|(sum, count)| sum / count).collect();
        let mut usual = vec![(0.0, 0.0); calendar.per_day];
        for column in case.past().iter().flat_map(|&day| calendar.columns(day)) {
            let (log, (sum, count)) =
                (logs[column - window.start], &mut usual[calendar.times[column] as usize]);
            if !log.is_nan() {
                (*sum, *count) = (*sum + log, *count + 1.0);
            }
        }
        let times = calendar.times[window].iter().map(|&time| usual[time as usize]);
        let excess = logs.iter().zip(times).map(|(log, (sum, count))| sign * (log - sum / count)).collect();
        Self { members, sign, case, excess }
    }

    fn within(&self, columns: Range<usize>) -> impl Iterator<Item = f32> {
        let window = &self.case.window;
        let place = |column: usize| column.clamp(window.start, window.end) - window.start;
        self.excess[place(columns.start)..place(columns.end)].iter().copied()
    }

    /// Whether the group's step is that of most members, and no few large ones.
    fn most_step_at(&self, column: usize, step: f32) -> bool {
        let hour = self.case.series.calendar.intervals(1);
        let own_step = |&(member, base): &(&Case, f32)| {
            let level = |first: usize| {
                let readings = member.series.kwh[first..first + hour].iter().filter(|value| !value.is_nan());
                mean(readings.map(|value| rough_log(value / base)))
            };
            self.sign * (level(column) - level(column.saturating_sub(hour)))
        };
        let all = mean(self.members.iter().map(own_step));
        2 * self.members.iter().filter(|member| own_step(member) > all - 0.5 * step).count()
            > self.members.len()
    }

    /// Where a fault of at least size `least` begins, if that is by `latest` and it goes on to `stop`.
    fn fault(&self, latest: usize, stop: usize, least: f32) -> Option<usize> {
        let (case, calendar) = (self.case, self.case.series.calendar);
        let (hour, block, per_day) =
            (calendar.intervals(1), calendar.intervals(BLOCK_HOURS), calendar.per_day);
        let step = |column: usize| {
            mean(self.within(column..column + hour)) - mean(self.within(column.saturating_sub(hour)..column))
        };
        let noises: Vec<f32> = (0..per_day)
            .map(|time| mean(case.past().iter().map(|&day| step(calendar.columns(day).start + time).powi(2))))
            .collect();
        let overall = mean(noises.iter().copied());
        let clearness =
            |column: usize| step(column) / noises[calendar.times[column] as usize].max(overall).sqrt();
        let may_start = |&column: &usize| {
            case.clock_change().is_none() || calendar.times[column] == 0 || step(column) > BEYOND_TIMERS
        };
        let earliest = case.columns.start.saturating_sub((LASTING_DAYS - 1) * per_day + 2 * hour);
        let starts = (earliest.max(case.window.start)..=latest).filter(may_start);
        let start = starts
            .filter(|&column| clearness(column) > STEP_NOISES)
            .max_by(|&one, &other| step(one).total_cmp(&step(other)))?;

        let size = mean(self.within(start..stop));
        let blocks = (1..=(stop - start) / block).map(|back| stop - back * block);
        let sizes: Ranked = blocks.map(|first| mean(self.within(first..first + block))).collect();
        let was_usual = mean(self.within(start.saturating_sub(block)..start)) < EVEN * size;
        let stays = |days: usize| {
            let day = || self.within(start + days * per_day..start + (days + 1) * per_day);
            let to_the_end = self.within(start + (days + 1) * per_day - 2 * block..case.window.end);
            mean(day()) > EVEN * size && to_the_end.filter(|excess| !excess.is_nan()).count() > hour
        };
        let is_factor =
            size > least && step(start) > STEP_SHARE * size && sizes.low(1) > EVEN * sizes.high(1);
        (is_factor && was_usual && self.most_step_at(start, step(start)) && !(0..LASTING_DAYS).all(stays))
            .then_some(start)
    }
}

/// The natural logarithm to within 0.03, plus a constant, from a float's bits. A ratio is held between a tenth
/// and 30, so that no one reading decides a mean.
#[inline(always)]
fn rough_log(ratio: f32) -> f32 {
    let ratio = if ratio > 0.1 { ratio } else { 0.1 };
    let bits = if ratio < 30.0 { ratio } else { 30.0 }.to_bits() as i32 - 1f32.to_bits() as i32;
    bits as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)
}
