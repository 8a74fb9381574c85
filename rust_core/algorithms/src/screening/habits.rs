//! A shifted clock in many homes, told by their habits.
//!
//! Each home has its own times at which load comes on and goes off. Weather and holidays change what all homes
//! share, but only a wrong clock moves each home's own times by the same amount.

use super::series::{Case, Series};

const FEWEST_HOMES: usize = 20;
/// The first of these numbers of homes clears most days, and the second decides the others.
const QUICK_HOMES: usize = 96;
const MOST_HOMES: usize = 512;
/// Days are compared in this many steps at most.
const STEPS: usize = 48;
/// All homes are off if the moved days match their habits this many times better than the unmoved ones.
const ALL_OFF: f32 = 1.1;
/// A part of them is, if days moved by at least `FAR_HOURS` match this well beside the unmoved ones.
const PART_OFF: f32 = 0.15;
const FAR_HOURS: usize = 3;
/// Either must hold by this many standard errors.
const SURE: f32 = 3.5;

/// Whether the clock of these homes, or of a large part of them, is off on their day.
pub fn shifted(cases: &[&Case]) -> bool {
    shows_in(cases, QUICK_HOMES, 0.0) && shows_in(cases, MOST_HOMES, SURE)
}

fn shows_in(cases: &[&Case], most: usize, sure: f32) -> bool {
    // The sun does not follow the clock, so homes that may have panels are left out.
    let suits = |case: &&Case| {
        case.own.lowest > 0.0 && case.series.has_most(case.day) && case.past().len() >= 7 && !case.is_smooth()
    };
    let homes: Vec<&Case> = cases.iter().copied().filter(suits).take(most).collect();
    if homes.len() < FEWEST_HOMES {
        return false;
    }
    let habits = habits_of(&homes);
    let matches = |day_of: &dyn Fn(&Case) -> usize| -> Vec<Vec<f32>> {
        let own = |case: &Case| ramps(case.series, &[day_of(case)]);
        homes.iter().zip(&habits).map(|(case, habit)| by_lag(&own(case), habit)).collect()
    };
    let (today, steps) = (matches(&|case| case.day), habits[0].len() / 2);
    let minutes_off = |lag: usize| lag.min(steps - lag) * 1440 / steps;
    // Homes may have no habits of their own. A reference day that is no part of them shows that.
    let have_habits = || certainty(&matches(&|case| case.past()[0]), 0, 0.0) > sure;
    // What the homes also did a week ago is no fault.
    let last_week = || matches(&|case| case.day - 7);

    let lag = best_lag(&today, 1..steps);
    if certainty(&today, lag, ALL_OFF) > sure {
        // Timers that keep to one time all year really do move by an hour when the clocks do, and stay there.
        let moved = |day: usize| certainty(&matches(&|_| day), lag, 1.0) > 0.0;
        let timers = || homes[0].clock_change().is_some_and(moved) || homes[0].lasts(moved);
        let new = certainty(&last_week(), lag, 1.0) < 0.0;
        return new && have_habits() && (minutes_off(lag) > 60 || !timers());
    }
    let today = without_echoes(today, &habits);
    let far = best_lag(&today, (1..steps).filter(|&lag| minutes_off(lag) >= 60 * FAR_HOURS));
    certainty(&today, far, PART_OFF) > sure
        && certainty(&without_echoes(last_week(), &habits), far, PART_OFF / 2.0) < 0.0
        && have_habits()
}

/// A habit that repeats within the day matches itself when it is moved. This takes that part out.
fn without_echoes(mut matches: Vec<Vec<f32>>, habits: &[Vec<f32>]) -> Vec<Vec<f32>> {
    for (own, habit) in matches.iter_mut().zip(habits) {
        let echo = by_lag(&habit[..own.len()], habit);
        let unmoved = own[0] / echo[0].max(f32::MIN_POSITIVE);
        own.iter_mut().zip(&echo).skip(1).for_each(|(own, echo)| *own -= unmoved * echo);
    }
    matches
}

/// Each home's usual ramps less those of all, twice over, so that a slice of them is the day moved in time.
fn habits_of(homes: &[&Case]) -> Vec<Vec<f32>> {
    let own: Vec<Vec<f32>> = homes.iter().map(|case| ramps(case.series, &case.past()[1..])).collect();
    let shared = mean_row(&own);
    let less_shared = |own: &Vec<f32>| -> Vec<f32> { own.iter().zip(&shared).map(|(a, b)| a - b).collect() };
    own.iter().map(|own| less_shared(own).repeat(2)).collect()
}

/// How well a day's ramps match a habit that is moved by each number of steps.
fn by_lag(ramps: &[f32], habit: &[f32]) -> Vec<f32> {
    let mut matches = vec![0.0; ramps.len()];
    for (step, ramp) in ramps.iter().enumerate() {
        matches.iter_mut().zip(&habit[step..]).for_each(|(sum, usual)| *sum += ramp * usual);
    }
    matches
}

fn best_lag(matches: &[Vec<f32>], lags: impl Iterator<Item = usize>) -> usize {
    let means = mean_row(matches);
    lags.max_by(|&one, &other| means[one].total_cmp(&means[other])).unwrap_or(0)
}

fn mean_row(rows: &[Vec<f32>]) -> Vec<f32> {
    let (mut means, weight) = (vec![0.0; rows[0].len()], 1.0 / rows.len() as f32);
    for row in rows {
        means.iter_mut().zip(row).for_each(|(mean, value)| *mean += weight * value);
    }
    means
}

/// In standard errors, how far the homes' match at `lag` exceeds `factor` times their unmoved match.
fn certainty(matches: &[Vec<f32>], lag: usize, factor: f32) -> f32 {
    let (excess, count) = (matches.iter().map(|home| home[lag] - factor * home[0]), matches.len() as f32);
    let mean = excess.clone().sum::<f32>() / count;
    // Copies of one home differ only by rounding, which must not look certain.
    mean * count / (excess.map(|each| (each - mean).powi(2)).sum::<f32>() + 1e-4 * count).sqrt()
}

/// The changes over an hour in the days' mean, at unit length. Roots keep one kettle from deciding it.
fn ramps(series: &Series, days: &[usize]) -> Vec<f32> {
    let per_day = series.calendar.per_day;
    let mut roots = vec![0.0f32; per_day];
    for &day in days {
        let (readings, level) = (series.readings(day), series.days[day].level);
        let face = if readings.len() == per_day { readings } else { &series.on_clock_face(day) };
        let root = |value: f32| if value.is_nan() { level } else { value.abs() }.sqrt();
        roots.iter_mut().zip(face).for_each(|(sum, &value)| *sum += root(value));
    }
    let load: Vec<f32> = roots.chunks_exact(per_day.div_ceil(STEPS)).map(|step| step.iter().sum()).collect();
    let hour_before = load.iter().cycle().skip(load.len() - load.len().div_ceil(24));
    let ramps: Vec<f32> = load.iter().zip(hour_before).map(|(now, before)| now - before).collect();
    let length = ramps.iter().map(|ramp| ramp * ramp).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    ramps.into_iter().map(|ramp| ramp / length).collect()
}
