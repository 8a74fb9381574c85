//! Readings that are far too large: error codes, wrong units, and energy booked late in one interval.

use super::series::{Case, Ranked};
use super::{Marks, Reason};

/// More than a home's connection carries.
const HOUSEHOLD_KW: f32 = 40.0;
/// No real reading is this many times the meter's high load.
const IMPOSSIBLE: f32 = 10.0;
/// A reference day at this many times the level of the meter's quiet days is itself taken for a fault.
const FAULTY_LEVEL: f32 = 50.0;
/// A lone reading above this load is a spike if it is `LONE` times both its neighbours and the usual peaks.
const LONE_KW: f32 = 15.0;
const LONE: f32 = 2.5;

/// A day's high load, whatever error code it holds: its peak, unless only a few readings have that very value.
fn high_load(readings: &[f32], peak: f32) -> f32 {
    let at_peak = readings.iter().filter(|value| value.abs() == peak).count();
    let next = readings.iter().map(|value| value.abs()).filter(|&size| size < peak).fold(0.0, f32::max);
    if 6 * at_peak > readings.len() { peak } else { next }
}

/// However long they last, these are never real.
#[inline(always)]
pub fn impossible(case: &Case, marks: &mut Marks) {
    let (series, household) = (case.series, case.at_kw(HOUSEHOLD_KW));
    if case.own.peak <= household {
        return;
    }
    let high_of = |day: usize| high_load(series.readings(day), series.days[day].peak);
    let quiet = case.ranked(|day| day.level).low(3);
    let sound =
        |&&day: &&usize| series.days[day].peak > 0.0 && series.days[day].level <= FAULTY_LEVEL * quiet;
    let highs: Ranked = case.past().iter().filter(sound).map(|&day| high_of(day)).collect();
    let high = match highs.len {
        0 if case.own.count >= series.calendar.intervals(6) => high_of(case.day),
        _ => highs.high(2),
    };
    let limit = household.max(IMPOSSIBLE * high);
    if high.is_nan() || case.own.peak <= limit {
        return;
    }
    let beyond = || case.columns.clone().filter(|&column| series.kwh[column].abs() > limit);
    // A code repeats one value. Many values are a wrong unit, which spoils the day's smaller readings too.
    if beyond().filter(|&column| series.kwh[column].abs() < case.own.peak).count() >= 2 {
        marks.set(case.columns.clone(), Reason::Scale);
    }
    beyond().for_each(|column| marks.set(column..column + 1, Reason::Spike));
}

/// A code such as -1 in a meter that does not export: its only value below zero, and whole or repeated.
#[inline(always)]
pub fn negative_code(case: &Case, marks: &mut Marks) {
    let (code, kwh) = (case.own.lowest, case.series.kwh);
    if code >= 0.0 || case.past_days().any(|day| day.lowest < 0.0 && day.lowest != code) {
        return;
    }
    let negative = || case.columns.clone().filter(|&column| kwh[column] < 0.0);
    // New panels begin with small exports, which may repeat by chance.
    let telling = code.fract() == 0.0 || negative().count() > 1 && -code > case.typical(|day| day.level);
    if telling && !case.is_smooth() && negative().all(|column| kwh[column] == code) {
        negative().for_each(|column| marks.set(column..column + 1, Reason::Spike));
    }
}

/// A usual day's energy, nearly all in one interval.
#[inline(always)]
pub fn whole_day_at_once(case: &Case, marks: &mut Marks) {
    let own = case.own;
    let is_all = |width: usize| width as f32 * own.peak >= 0.9 * own.energy();
    if !is_all(case.series.calendar.intervals(1)) || own.peak == 0.0 || !case.has_past() {
        return;
    }
    let width = case.reading_width();
    let booked = width as f32 * own.peak;
    let usual_day = case.typical(|day| day.level) * case.series.calendar.per_day as f32;
    let usually_spread = width as f32 * case.ranked(|day| day.peak / day.energy()).median() < 0.4;
    let alone = own.count > width || own.peak > case.ranked(|day| day.peak).high(3);
    if is_all(width) && usually_spread && alone && (0.3 * usual_day..5.0 * usual_day).contains(&booked) {
        marks.set(case.columns.clone(), Reason::CatchUp);
    }
}

/// One reading far above its neighbours: a spike, or the energy of a gap or of zeros that came before it.
#[inline(always)]
pub fn isolated(case: &Case, marks: &mut Marks) {
    let (kwh, calendar) = (case.series.kwh, case.series.calendar);
    let follows_a_reading = kwh[..case.columns.start].last().is_some_and(|value| value.abs() > 0.0);
    let unbroken = case.own.floor > 0.0 && case.own.count == case.columns.len() && follows_a_reading;
    if unbroken && case.own.peak <= case.at_kw(LONE_KW)
        || case.past_days().filter(|day| day.peak >= case.own.peak).count() >= 3
    {
        return;
    }
    let (usual_peak, width) = (case.ranked(|day| day.peak).high(3), case.reading_width());
    let size_at = |column: usize| if case.window.contains(&column) { kwh[column].abs() } else { f32::NAN };
    for column in case.columns.clone().filter(|&column| kwh[column].abs() > usual_peak) {
        let size = kwh[column].abs();
        let stop = column + width;
        if LONE * size_at(column.wrapping_sub(1)) > size || LONE * size_at(stop) > size {
            continue;
        }
        let empty = |value: &&f32| value.is_nan() || **value == 0.0;
        let missed = kwh[case.window.start..column].iter().rev().take_while(empty).count();
        let owed = missed as f32 * case.typical(|day| day.level);
        let rests_at_zero = 2 * case.past_days().filter(|day| day.floor == 0.0).count() > case.past().len();
        if missed >= calendar.intervals(2) && width as f32 * size > 0.4 * owed && !rests_at_zero {
            marks.set(column - missed..stop, Reason::CatchUp);
        } else if size > case.at_kw(LONE_KW).max(LONE * usual_peak) {
            marks.set(column..stop, Reason::Spike);
        }
    }
}
