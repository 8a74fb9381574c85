//! Whole days of the wrong size or sign.

use std::ops::Range;

use super::day::{EDGE_READINGS, resolution};
use super::series::{Case, Ranked, mean};
use super::{Marks, Reason};

/// With fewer distinct readings, a day's might all be even by chance.
const FEWEST_DISTINCT: usize = 14;
/// Load does not really grow by this factor overnight, unless it is one meter's.
const IMPLAUSIBLE: f32 = 5.0;
/// How far beyond its reference days a smooth series may go from one day to the next, as a factor.
const SMOOTH_JUMP: f32 = 1.5;
/// And by how many of its usual changes from day to day.
const USUAL_CHANGES: f32 = 4.0;
/// A home's jump in level is judged only above this load.
const BUSY_KW: f32 = 1.5;
/// The hours in which no sun can turn a meter's sign.
const NIGHT: [Range<usize>; 2] = [0..4, 22..24];

/// A day that was counted twice has only even readings, and one in Wh only multiples of 1,000. That shows
/// even in a home whose days vary more than twofold.
#[inline(always)]
pub fn multiplied(case: &Case, marks: &mut Marks) {
    let (series, readings) = (case.series, case.series.readings(case.day));
    if case.own.round_edges == [false; 2] || case.own.count < FEWEST_DISTINCT || series.is_sum() {
        return;
    }
    if let Some((step, factor)) = coarser(case, case.own.resolution, 2.0) {
        if !shows_factor(case, readings, factor) {
            return;
        }
        if factor >= IMPLAUSIBLE {
            marks.set(case.columns.clone(), Reason::Scale);
        } else if !case.lasts(|day| series.days[day].resolution.is_multiple_of(step)) {
            marks.set(case.columns.clone(), Reason::Shift);
        }
        return;
    }
    // A large factor may begin or end during the day, as at midnight in UTC.
    let (head, tail) = (&readings[..EDGE_READINGS], &readings[readings.len() - EDGE_READINGS..]);
    for (edge, column) in [(head, case.columns.start), (tail, case.columns.end - 1)] {
        if let Some((step, factor)) = coarser(case, resolution(edge), IMPLAUSIBLE) {
            let stretch = case.stretch(column, |value| resolution(&[value]).is_multiple_of(step));
            if shows_factor(case, &series.kwh[stretch.clone()], factor) {
                marks.set(stretch, Reason::Scale);
            }
        }
    }
}

/// A resolution in Wh, and how many times the meter's usual one that is, if `least` or more.
fn coarser(case: &Case, own: u64, least: f32) -> Option<(u64, f32)> {
    let of_day = |&day: &usize| case.series.days[day].resolution;
    // Most meters with a coarse resolution have always had it.
    if (own as f32) < least || case.past()[..3].iter().all(|day| of_day(day) == own) {
        return None;
    }
    let usual: Ranked = case.past().iter().map(of_day).filter(|&wh| wh > 0).map(|wh| wh as f32).collect();
    let factor = own as f32 / usual.low(3);
    (factor >= least).then_some((own, factor))
}

/// Whether the readings have grown by about the factor, and are too varied to share it by chance.
fn shows_factor(case: &Case, readings: &[f32], factor: f32) -> bool {
    let mut distinct: Vec<f32> = readings.iter().copied().filter(|x| !x.is_nan()).collect();
    distinct.sort_unstable_by(f32::total_cmp);
    distinct.dedup();
    let level = mean(readings.iter().map(|value| value.abs()));
    distinct.len() >= FEWEST_DISTINCT && level > factor / 2.0 * case.ranked(|day| day.level).low(3)
}

/// The meter's usual mean size. After a week of Wh for kWh, most of its reference days are in Wh too.
pub fn usual_level(case: &Case, marks: &Marks) -> f32 {
    let level = case.typical(|day| day.level);
    let in_wh = marks.codes.contains(&(Reason::Scale as u8))
        && case.is_smooth()
        && case.own.level < 30.0 * level
        && case.own.resolution.is_multiple_of(1000);
    if in_wh { level / 1000.0 } else { level }
}

/// A day whose level jumped far beyond those of its reference days.
#[inline(always)]
pub fn level(case: &Case, marks: &mut Marks) {
    let (series, own, smooth) = (case.series, case.own, case.is_smooth());
    let leapt = || case.past_days().any(|day| own.level > IMPLAUSIBLE * day.level);
    if !(smooth || own.level >= case.at_kw(BUSY_KW) && leapt()) || !series.has_most(case.day) {
        return;
    }
    let levels = case.ranked(|day| day.level);
    let level_of = |day: usize| series.days[day].level;
    let (high, low) = (levels.high(2), levels.low(2));
    if series.is_sum() && own.level > IMPLAUSIBLE * levels.median() {
        return marks.set(case.columns.clone(), Reason::Scale);
    }
    let jumped = if smooth {
        let changes: Ranked =
            case.past().windows(2).map(|pair| (level_of(pair[1]) - level_of(pair[0])).abs()).collect();
        let beyond = |level: f32, bound: f32| {
            level.max(bound) > SMOOTH_JUMP * level.min(bound)
                && (level - bound).abs() > USUAL_CHANGES * changes.median()
        };
        // Weather builds up over days, so the jump must also be from the day before, or from the one before that.
        let sudden =
            (case.day.saturating_sub(2)..case.day).any(|day| beyond(level_of(day + 1), level_of(day)));
        // A site that shuts down for a day still begins or ends it at its usual load. A wrong factor does not.
        let all_low = series.is_sum() || SMOOTH_JUMP * own.peak < case.typical(|day| day.peak);
        let dark_day = case.is_solar_farm() && own.level > 0.01 * low;
        sudden
            && (own.level > high && beyond(own.level, high)
                || own.level < low && own.level > 0.0 && all_low && !dark_day && beyond(own.level, low))
    } else {
        // A new car or heater leaves the base load as it was.
        own.level > IMPLAUSIBLE * high && own.floor > IMPLAUSIBLE * case.ranked(|day| day.floor).high(2)
    };
    let changed = |day: usize| if own.level > high { level_of(day) > high } else { level_of(day) < low };
    if jumped && !case.lasts(changed) {
        marks.set(case.columns.clone(), Reason::Shift);
    }
}

/// A day whose night has the usual size, but not the sign that the meter's nights have.
#[inline(always)]
pub fn flipped(case: &Case, marks: &mut Marks) {
    let (series, calendar) = (case.series, case.series.calendar);
    let mostly_exported = || case.past_days().filter(|day| day.lowest < 0.0).count() * 2 > case.past().len();
    // Panels export only by day.
    let at_night = series.exports_at_midnight
        && (case.own.exports_at_midnight || case.past_days().any(|day| day.exports_at_midnight));
    let may_rest = || case.past_days().any(|day| day.floor == 0.0);
    if !series.exports || !at_night && !may_rest() || case.own.lowest >= 0.0 && !mostly_exported() {
        return;
    }
    // A generator that rests at night is judged by its whole day.
    let signed = |day: usize, hours: &Range<usize>| {
        let readings = series.readings(day);
        let place = |hour: usize| calendar.intervals(hour).min(readings.len());
        let part = readings[place(hours.start)..place(hours.end)].iter().filter(|value| !value.is_nan());
        let (sum, size, count) = part.fold((0.0, 0.0, 0.0), |(a, b, n), x| (a + x, b + x.abs(), n + 1.0));
        if f32::abs(sum) >= 0.95 * size { sum / count } else { 0.0 }
    };
    for hours in NIGHT.iter().chain([&(0..24)]) {
        let own = signed(case.day, hours);
        // One reading of each reference day shows that most homes with panels have their usual sign.
        let first = calendar.intervals(hours.start);
        let agrees = |&&day: &&usize| series.readings(day).get(first).is_some_and(|value| value * own > 0.0);
        if own == 0.0
            || hours.len() < 24 && 3 * case.past().iter().filter(agrees).count() > 2 * case.past().len()
        {
            continue;
        }
        let past: Ranked = case.past().iter().map(|&day| signed(day, hours)).collect();
        let usual = past.median();
        // Days that were flipped themselves have the usual size too. Wind gives nights of any size.
        let steady = |&&day: &&usize| signed(day, hours).abs() > 0.25 * usual.abs();
        let one_signed = 7 * case.past().iter().filter(steady).count() >= 6 * case.past().len();
        let telling = usual.abs() > 0.05 * case.typical(|day| day.level);
        if !(telling && one_signed && (0.2..8.0).contains(&(-own / usual))) {
            continue;
        }
        // A home that draws power again after days of flipped readings has been mended.
        if own > 0.0 && !case.is_smooth() && case.past_days().any(|day| day.lowest > 0.0) {
            continue;
        }
        // Wind takes a substation through zero gradually. A fault mirrors it from one reading to the next.
        let least = 0.4 * case.typical(|day| day.level).min(2.0 * usual.abs());
        let mirrored = |pair: &[f32]| (0.7..1.4).contains(&(-pair[1] / pair[0])) && pair[1].abs() > least;
        let sudden = || series.kwh[case.window.start..case.columns.end].windows(2).any(mirrored);
        let rests = case.typical(|day| day.floor) == 0.0;
        if if hours.len() < 24 {
            !case.is_smooth() || case.is_regular() && sudden()
        } else {
            rests && series.has_most(case.day)
        } {
            return marks.set(case.columns.clone(), Reason::Sign);
        }
    }
}
