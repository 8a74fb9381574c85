//! Readings that do not move: zeros, and a stuck or nearly flat meter.

use std::ops::Range;

use super::day::{CALM_HOURS, Day};
use super::series::{Case, FEWEST_DAYS, Ranked, mean};
use super::{Marks, Reason};

/// A reading under this share of the meter's base load counts as zero.
const DEAD: f32 = 0.1;
/// A meter with zeros on more reference days than this reads zero as a matter of course.
const OFTEN_DAYS: usize = 3;
/// The hours in which solar panels can bring a meter that counts only imports to zero.
pub const DAYLIGHT: Range<usize> = 6..20;
/// Without panels, load by day seldom falls under this share of the night's least.
const SUNNY: f32 = 0.5;
/// One value is repeated for this many hours, or in a crowd for fewer, and at least `FEWEST_REPEATS` times.
const REPEATED_HOURS: usize = 3;
pub const FEWEST_REPEATS: usize = 4;
/// A nearly flat meter stays within a share of its load for some hours: longer than a car charges.
pub const FLAT: [(f32, usize); 2] = [(0.02, 12), (0.12, 22)];
/// And it moves this many times less than on quiet days.
const STILLER: f32 = 5.0;
/// No equipment's full power is this many times the highest load that the meter has had.
const BEYOND_FULL_POWER: f32 = 2.5;
/// An empty home rests at up to this many times its base load.
const STANDBY: f32 = 1.5;

/// The reference days that end before a stretch begins.
fn days_before<'a>(case: &'a Case, stretch: &Range<usize>) -> &'a [usize] {
    let count = case.past().partition_point(|&day| case.series.calendar.columns(day).end <= stretch.start);
    &case.past()[..count]
}

/// A day's readings at the times of day that a stretch covers in the judged day.
fn same_times<'a>(case: &'a Case, stretch: &Range<usize>, day: usize) -> &'a [f32] {
    let readings = case.series.readings(day);
    let place = |column: usize| column.saturating_sub(case.columns.start).min(readings.len());
    &readings[place(stretch.start)..place(stretch.end)]
}

/// Whether the sun may have brought a meter that counts only imports to zero. On some earlier days, its load at
/// these times then was under the least of the night, and at its lowest far under it.
fn has_panels(case: &Case, stretch: &Range<usize>, before: &[usize]) -> bool {
    let least = |readings: &[f32]| readings.iter().copied().fold(f32::NAN, f32::min);
    let dipped = |&&day: &&usize| {
        let night = &case.series.readings(day)[..case.series.calendar.intervals(DAYLIGHT.start)];
        let (base, by_day) = (least(night), same_times(case, stretch, day));
        (0.0..SUNNY * base).contains(&least(by_day)) && mean(by_day.iter().copied()) < base
    };
    before.iter().filter(dipped).count() >= 2
}

/// Zeros from a meter that does not read zero. Those that are short, or have lasted three days, or come from a
/// meter that reads zero at other times, are set aside only in `crowded` columns.
#[inline(always)]
pub fn zeros(case: &Case, crowded: &[bool], in_crowd: bool, marks: &mut Marks) {
    if case.own.floor > DEAD * case.series.top_floor {
        return;
    }
    let count =
        |holds: fn(&Day, f32) -> bool| case.past_days().filter(|day| holds(day, case.own.floor)).count();
    if count(|day, floor| (floor <= DEAD * day.floor) & (day.peak > 0.0)) == 0
        || !in_crowd && count(|day, _| day.floor == 0.0) > OFTEN_DAYS
    {
        return;
    }
    let (series, calendar) = (case.series, case.series.calendar);
    // Net load passes through small values on its way to the other sign.
    let one_signed = case.own.lowest >= 0.0 && case.past_days().all(|day| day.lowest >= 0.0);
    let limit = if one_signed { DEAD * case.typical(|day| day.floor) } else { 0.0 };
    let mut column = case.columns.start;
    while let Some(found) = (column..case.columns.end).find(|&column| series.kwh[column].abs() <= limit) {
        let stretch = case.stretch(found, |value| value.abs() <= limit);
        column = stretch.end;
        let before = days_before(case, &stretch);
        let at_night = stretch.clone().any(|column| !DAYLIGHT.contains(&calendar.hour(column)));
        if before.len() < FEWEST_DAYS || !at_night && has_panels(case, &stretch, before) {
            continue;
        }
        let seldom = |days: usize| 7 * days <= before.len();
        let never_zero = seldom(before.iter().filter(|&&day| series.days[day].floor <= limit).count());
        let long = stretch.len() >= calendar.intervals(1).max(2);
        if never_zero && (series.is_sum() || long && !case.is_lasting(&stretch)) {
            marks.set(stretch, Reason::Zeros);
            continue;
        }
        let today = found..stretch.end.min(case.columns.end);
        if !series.is_sum() && !crowded[today.clone()].contains(&true) {
            continue;
        }
        let all_zero =
            |&&day: &&usize| same_times(case, &stretch, day).iter().all(|value| value.abs() <= limit);
        if never_zero || at_night && long && seldom(before.iter().filter(all_zero).count()) {
            for column in today.filter(|&column| series.is_sum() || crowded[column]) {
                marks.set(column..column + 1, Reason::Zeros);
            }
        }
    }
}

/// A meter that usually moves at these times, and now does not. One that rests at its base load may be an empty
/// home, and is set aside only in `crowded` columns.
#[inline(always)]
pub fn stuck(case: &Case, crowded: &[bool], in_crowd: bool, marks: &mut Marks) {
    let calendar = case.series.calendar;
    let repeats = calendar.intervals(REPEATED_HOURS).max(FEWEST_REPEATS);
    let flat = FLAT.map(|(tolerance, hours)| (tolerance, calendar.intervals(hours)));
    // A sum of meters never repeats itself by chance.
    let fewest = if case.series.is_sum() { FEWEST_REPEATS - 1 } else { FEWEST_REPEATS };
    let kinds = [(0.0, if in_crowd { fewest } else { repeats }), flat[0], flat[1]];
    // A stretch that touches the day shows in the counts of this day and one of its neighbours.
    let days = &case.series.days;
    let (before, after) = (&days[case.day.saturating_sub(1)], &days[(case.day + 1).min(days.len() - 1)]);
    let reaches = |count: fn(&Day) -> f32, least: usize| {
        let least = least as i32 as f32 - count(case.own);
        (count(before) >= least) | (count(after) >= least)
    };
    let lag = calendar.intervals(CALM_HOURS);
    let possible = [
        reaches(|day| day.repeats, kinds[0].1 + 1 - FEWEST_REPEATS),
        reaches(|day| day.calm[0], flat[0].1 - lag),
        reaches(|day| day.calm[1], flat[1].1 - lag),
    ];
    if possible == [false; 3] {
        return;
    }
    for ((tolerance, shortest), _) in kinds.into_iter().zip(possible).filter(|&(_, possible)| possible) {
        // A stretch that is long enough and touches the day holds one of these columns.
        let (mut next, last, mut done) = (case.columns.start, case.columns.end - 1, 0);
        while next < last + shortest {
            let probe = next.min(last);
            next += shortest;
            let Some(stretch) = flat_around(case, probe, tolerance, shortest).filter(|_| probe >= done)
            else {
                continue;
            };
            done = stretch.end;
            let size = case.series.kwh[probe].abs();
            let (floor, smooth) = (case.typical(|day| day.floor), case.is_smooth());
            let at_rest =
                size <= STANDBY * floor && !(case.series.is_sum() || smooth && tolerance < FLAT[1].0);
            // An inverter or a charger holds its full power for hours, and a factory for days.
            let peak = case.typical(|day| day.peak);
            let full_power = 0.85 * peak..BEYOND_FULL_POWER * case.ranked(|day| day.peak).high(1);
            let for_hours = stretch.len() < flat[0].1 && full_power.contains(&size);
            let at_full_power =
                !case.series.is_sum() && (for_hours || smooth && tolerance > 0.0 && size >= 0.7 * peak);
            let away = at_rest && size <= floor && tolerance > 0.0 && case.is_lasting(&stretch);
            if away || at_full_power || !usually_moves(case, &stretch) {
                continue;
            }
            let alone = !at_rest && stretch.len() >= repeats;
            for column in stretch.filter(|&column| alone || crowded[column]) {
                marks.set(column..column + 1, Reason::Stuck);
            }
        }
    }
}

#[inline(always)]
fn flat_around(case: &Case, probe: usize, tolerance: f32, shortest: usize) -> Option<Range<usize>> {
    let centre = case.series.kwh[probe];
    // A stretch that is long enough reaches half of its length to one side, which few readings do.
    let near = |column: usize| {
        case.series.kwh.get(column).is_some_and(|value| (value - centre).abs() <= tolerance * centre.abs())
    };
    let (half, quarter) = (shortest / 2, shortest / 4);
    let before = near(probe.wrapping_sub(half)) & near(probe.wrapping_sub(quarter));
    if centre == 0.0 || !(before | near(probe + half) & near(probe + quarter)) {
        return None;
    }
    let all_near = |columns: Range<usize>| {
        let far = |any, value: &f32| any | u32::from((value - centre).abs() > tolerance * centre.abs());
        case.series.kwh.get(columns).is_some_and(|side| side.iter().fold(0, far) == 0)
    };
    if !all_near(probe.wrapping_sub(half)..probe) && !all_near(probe + 1..probe + half + 1) {
        return None;
    }
    let (mut low, mut high) = (centre, centre);
    let stretch = case.stretch(probe, |value| {
        let (lower, higher) =
            (if value < low { value } else { low }, if value > high { value } else { high });
        let fits = higher - lower <= tolerance * centre.abs() && !value.is_nan();
        (low, high) = if fits { (lower, higher) } else { (low, high) };
        fits
    });
    (stretch.len() >= shortest).then_some(stretch)
}

fn spread(readings: &[f32]) -> f32 {
    let (low, high) = readings.iter().fold((f32::NAN, f32::NAN), |(low, high), &x| (low.min(x), high.max(x)));
    high - low
}

/// Whether even the quiet reference days, such as an office's weekends, move far more at these times.
fn usually_moves(case: &Case, stretch: &Range<usize>) -> bool {
    let (kwh, calendar) = (case.series.kwh, case.series.calendar);
    let length = stretch.len().min(calendar.per_day);
    let first = case.columns.start.clamp(stretch.start, stretch.end - length);
    let earlier = || {
        days_before(case, stretch).iter().filter_map(|&day| {
            let start = first.checked_sub(case.columns.start - calendar.columns(day).start)?;
            (start >= case.window.start).then(|| &kwh[start..start + length])
        })
    };
    let spreads: Ranked = earlier().map(spread).collect();
    // Load may move by one step of the meter's resolution unseen.
    let resolution = case.typical(|day| day.resolution as f32).min(case.own.resolution as f32);
    let unseen =
        if resolution > 1.0 && length < calendar.intervals(FLAT[0].1) { resolution / 1000.0 } else { 0.0 };
    let own = spread(&kwh[first..first + length]).max(unseen);
    // A meter with coarse readings repeats itself as a matter of course. So does an hourly one in a store of
    // shorter intervals, where it is each hour that must differ from the last.
    let width = case.reading_width();
    let repeats =
        |readings: &[f32]| readings.windows(width + 1).filter(|run| run[0] == run[width]).count() as f32;
    let coarse = width > 1 && length < FEWEST_REPEATS * width
        || earlier().map(repeats).collect::<Ranked>().high(3) > 0.34 * length as f32;
    spreads.len >= FEWEST_DAYS && spreads.low(2) > STILLER * own && (!coarse || length == calendar.per_day)
}
