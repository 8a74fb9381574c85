//! A shifted clock in many homes, told by their habits.
//!
//! Each home has its own times at which load comes on and goes off. Weather and holidays change the sum of
//! homes a great deal, but only a wrong clock moves all of those times by the same amount.

use super::series::{Case, Series};

const FEWEST_HOMES: usize = 20;
const MOST_HOMES: usize = 512;
/// Days are compared in this many steps at most.
const STEPS: usize = 48;
/// All homes are off if the moved days match their habits this many times better than the unmoved ones.
const ALL_OFF: f32 = 1.25;
/// A part of them is, if days moved by at least `FAR_HOURS` match this well beside the unmoved ones.
const PART_OFF: f32 = 0.2;
const FAR_HOURS: usize = 3;
/// Either must hold by this many standard errors.
const SURE: f32 = 3.5;

/// Whether the clock of these homes, or of a large part of them, is off on their day.
pub fn shifted(cases: &[&Case]) -> bool {
    // The sun does not follow the clock, so homes that may have panels are left out.
    let homes = cases.iter().filter(|case| {
        case.own.lowest > 0.0 && case.series.has_most(case.day) && case.past().len() >= 7 && !case.is_smooth()
    });
    let homes: Vec<Home> = homes.take(MOST_HOMES).map(|case| Home::new(case)).collect();
    if homes.len() < FEWEST_HOMES {
        return false;
    }
    let (case, steps) = (homes[0].case, homes[0].habit.len() / 2);
    let matches = |day: usize| homes.iter().map(|home| home.matches(day)).collect::<Vec<_>>();
    let today = matches(case.day);
    let hours_off = |lag: usize| (lag.min(steps - lag) * 24).div_ceil(steps);
    let best = |lags: &mut dyn Iterator<Item = usize>| {
        let totals = lags.map(|lag| (lag, today.iter().map(|home| home[lag]).sum::<f32>()));
        totals.max_by(|one, other| one.1.total_cmp(&other.1)).map_or(0, |(lag, _)| lag)
    };
    let lag = best(&mut (1..steps));
    if certainty(&today, lag, ALL_OFF) > SURE {
        // Timers that keep to one time all year really do move by an hour, and then stay there.
        return hours_off(lag) > 1 || !case.lasts(|day| certainty(&matches(day), lag, 1.0) > 0.0);
    }
    let far = best(&mut (1..steps).filter(|&lag| lag.min(steps - lag) * 24 >= FAR_HOURS * steps));
    certainty(&today, far, PART_OFF) > SURE
}

/// In standard errors, how far the homes' match at `lag` exceeds `factor` times their unmoved match.
fn certainty(matches: &[Vec<f32>], lag: usize, factor: f32) -> f32 {
    let (excess, count) = (matches.iter().map(|home| home[lag] - factor * home[0]), matches.len() as f32);
    let mean = excess.clone().sum::<f32>() / count;
    mean * count / excess.map(|each| (each - mean).powi(2)).sum::<f32>().sqrt()
}

struct Home<'a> {
    case: &'a Case<'a>,
    /// The ramps of its reference days twice over, so that a slice of them is the day moved in time.
    habit: Vec<f32>,
}

impl<'a> Home<'a> {
    fn new(case: &'a Case<'a>) -> Self {
        Self { case, habit: ramps(case.series, case.past()).repeat(2) }
    }

    /// For each lag, the correlation of a day's ramps with the home's usual ones.
    fn matches(&self, day: usize) -> Vec<f32> {
        let own = ramps(self.case.series, &[day]);
        let mut matches = vec![0.0; own.len()];
        for (step, ramp) in own.iter().enumerate() {
            matches.iter_mut().zip(&self.habit[step..]).for_each(|(sum, usual)| *sum += ramp * usual);
        }
        matches
    }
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
