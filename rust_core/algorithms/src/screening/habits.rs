//! A shifted clock in many homes, told by their habits.
//!
//! Each home has its own times at which load comes on and goes off. Weather and holidays change what all homes
//! share, and a holiday moves only the morning. A wrong clock moves the whole of each home's own day.

use super::series::{Case, Series};

const FEWEST_HOMES: usize = 20;
/// Days are compared in half hours, and a lag is a number of them.
const STEPS: usize = 48;
const HOUR: usize = STEPS / 24;
/// In standard errors: how much better all homes fit when they are moved, and how clearly they have habits.
const ALL_OFF: f32 = 2.5;
const HAVE_HABITS: f32 = 3.5;
/// One home looks moved if a lag gives this correlation with its usual day, and this much more than no lag.
const MOVED: f32 = 0.3;
/// On any day, up to this share of homes look moved by chance. A fault must add as many again, and noise.
const BY_CHANCE: f32 = 0.03;
const STANDARD_ERRORS: f32 = 4.0;
/// Where only a part of the homes is off, at least this share clearly is not.
const UNMOVED: f32 = 0.1;
/// A day with less than this share of the usual swing, such as an office's Sunday, has no shape to judge.
const LEAST_SWING: f32 = 0.7;

type Curve = [f32; STEPS];

struct Home<'a> {
    case: &'a Case<'a>,
    /// Of the reference days but the first, which is kept to test it on.
    usual: Curve,
    /// The judged day's correlation with `usual`, by lag.
    fits: Curve,
}

impl Home<'_> {
    fn on(&self, day: usize) -> Curve {
        shape(self.case.series, &[day]).0
    }

    fn fits_on(&self, day: usize) -> Curve {
        by_lag(&self.on(day), &self.usual)
    }
}

/// Whether the clock of these homes, or of a part of them, is off on their day.
pub fn shifted(cases: &[&Case]) -> bool {
    let homes = homes_of(cases);
    homes.len() >= FEWEST_HOMES && (all_off(&homes) || part_off(&homes))
}

/// Whether these few homes give any cause to look at more.
pub fn may_be_shifted(cases: &[&Case]) -> bool {
    let homes = homes_of(cases);
    if homes.len() < FEWEST_HOMES {
        return true;
    }
    let fits = mean_of(homes.iter().map(|home| home.fits));
    let shares = mean_of(homes.iter().map(|home| looks_moved(home.case, &home.fits)));
    fits[best_lag(&fits, HOUR)] > fits[0] || shares[best_lag(&shares, 2 * HOUR)] > 2.0 * BY_CHANCE
}

fn homes_of<'a>(cases: &[&'a Case<'a>]) -> Vec<Home<'a>> {
    // The sun does not follow the clock, so homes that may have panels are left out.
    let suits = |case: &&Case| {
        case.own.lowest > 0.0 && case.series.has_most(case.day) && case.past().len() >= 7 && !case.is_smooth()
    };
    let mut homes = Vec::with_capacity(cases.len());
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for case in cases.iter().copied().filter(suits) {
                let (usual, usual_swing) = shape(case.series, &case.past()[1..]);
                let (own, swing) = shape(case.series, &[case.day]);
                if swing > LEAST_SWING * usual_swing {
                    homes.push(Home { case, usual, fits: by_lag(&own, &usual) });
                }
            }
            homes
        },
    )
}

fn all_off(homes: &[Home]) -> bool {
    let case = homes[0].case;
    let lag = best_lag(&mean_of(homes.iter().map(|home| home.fits)), HOUR);
    let gain = |fits: Curve| fits[lag] - fits[0];
    if certainty(homes.iter().map(|home| gain(home.fits))) <= ALL_OFF {
        return false;
    }
    // A habit is what a home's usual day does not share with the others.
    let shared = mean_of(homes.iter().map(|home| home.usual));
    let by_habit = |home: &Home, day: usize| {
        by_lag(&home.on(day), &std::array::from_fn(|step| home.usual[step] - shared[step]))
    };
    let moved = |day: usize| homes.iter().map(|home| gain(home.fits_on(day))).sum::<f32>() > 0.0;
    // Timers that keep to one time all year really do move by an hour when the clocks do, and stay there.
    let timers = || case.clock_change().is_some_and(moved) || case.lasts(moved);
    certainty(homes.iter().map(|home| gain(by_habit(home, case.day)))) > 1.0
        && certainty(homes.iter().map(|home| by_habit(home, home.case.past()[0])[0])) > HAVE_HABITS
        && moves_both_halves(homes.iter(), lag)
        // What the homes also did a week ago is no fault.
        && !moved(case.day - 7)
        && (lag.min(STEPS - lag) >= 2 * HOUR || !timers())
}

fn part_off(homes: &[Home]) -> bool {
    let (case, count) = (homes[0].case, homes.len() as f32);
    let looks_moved = |fits: &Curve| looks_moved(case, fits);
    let shares = mean_of(homes.iter().map(|home| looks_moved(&home.fits)));
    let lag = best_lag(&shares, 2 * HOUR);
    let beyond =
        |share: f32, usual: f32| share > usual + BY_CHANCE + STANDARD_ERRORS * (usual / count).sqrt();
    if !beyond(shares[lag], BY_CHANCE) {
        return false;
    }
    // Heating and cooling change a home's day too, but they also change its energy.
    let usual_energy = |home: &&Home| {
        let levels = home.case.ranked(|day| day.level);
        (0.9 * levels.low(1)..1.1 * levels.high(1)).contains(&home.case.own.level)
    };
    let off = || homes.iter().filter(|home| looks_moved(&home.fits)[lag] > 0.0).filter(usual_energy);
    // The first week of reference days has a weekend, and seldom has the fault yet.
    let earlier = |place: usize| {
        homes.iter().map(|home| looks_moved(&home.fits_on(home.case.past()[place]))[lag]).sum::<f32>() / count
    };
    let unmoved = homes.iter().filter(|home| home.fits[0] > home.fits[lag].max(0.0) + MOVED).count();
    unmoved as f32 >= UNMOVED * count
        && beyond(off().count() as f32 / count, (0..7).map(earlier).fold(BY_CHANCE, f32::max))
        && moves_both_halves(off(), lag)
}

/// 1 for each lag at which a home looks moved, or else 0.
fn looks_moved(case: &Case, fits: &Curve) -> Curve {
    // A timer that keeps to one time all year is then up to an hour from its usual day.
    let timers = if case.past_has_other_clock() { HOUR } else { 0 };
    let unmoved = fits[..=timers].iter().chain(&fits[STEPS - timers..]).copied().fold(0.0, f32::max);
    let mut moved = *fits;
    moved.iter_mut().for_each(|fit| *fit = if *fit > unmoved + MOVED { 1.0 } else { 0.0 });
    moved
}

/// Whether the lag brings both the hours before noon and those after it nearer to the usual ones.
fn moves_both_halves<'a>(homes: impl Iterator<Item = &'a Home<'a>>, lag: usize) -> bool {
    let gains = mean_of(homes.map(|home| {
        let own = home.on(home.case.day);
        let error = |step: usize, lag: usize| (own[step] - home.usual[(step + lag) % STEPS]).powi(2);
        std::array::from_fn(|step| error(step, 0) - error(step, lag))
    }));
    gains.chunks(STEPS / 2).all(|half| half.iter().sum::<f32>() > 0.0)
}

/// How well a day matches a usual one that is moved by each number of steps.
#[inline(always)]
fn by_lag(own: &Curve, usual: &Curve) -> Curve {
    let (twice, mut fits) = ([*usual; 2], [0.0; STEPS]);
    for (step, value) in own.iter().enumerate() {
        let moved = &twice.as_flattened()[step..step + STEPS];
        for lag in 0..STEPS {
            fits[lag] += value * moved[lag];
        }
    }
    fits
}

/// Of the lags that are at least `least` either way.
fn best_lag(scores: &Curve, least: usize) -> usize {
    (least..=STEPS - least).max_by(|&one, &other| scores[one].total_cmp(&scores[other])).unwrap_or(0)
}

fn mean_of(curves: impl Iterator<Item = Curve>) -> Curve {
    let (mut sums, mut count) = ([0.0; STEPS], 0.0);
    for curve in curves {
        sums.iter_mut().zip(curve).for_each(|(sum, value)| *sum += value);
        count += 1.0;
    }
    sums.map(|sum| sum / count)
}

/// How far the mean is above zero, in standard errors.
fn certainty(values: impl Iterator<Item = f32>) -> f32 {
    let (count, sum, squares) = values.fold((0.0, 0.0, 0.0), |(n, a, b), x| (n + 1.0, a + x, b + x * x));
    // Copies of one home differ only by rounding, which must not look certain.
    sum / f32::sqrt(squares - sum * sum / count + 1e-4 * count)
}

/// The days' mean, less its level and at unit length, and the length that it had. Roots keep one kettle from
/// deciding it.
#[inline(always)]
fn shape(series: &Series, days: &[usize]) -> (Curve, f32) {
    let (mut roots, mut spare) = ([0.0f32; STEPS], [0.0f32; STEPS]);
    for &day in days {
        let (readings, level) = (half_hours(series, day, &mut spare), series.days[day].level);
        for step in 0..STEPS {
            roots[step] += if readings[step].is_nan() { level } else { readings[step].abs() }.sqrt();
        }
    }
    let mean = product(&roots, &[1.0 / STEPS as f32; STEPS]);
    roots.iter_mut().for_each(|root| *root -= mean);
    let length = product(&roots, &roots).sqrt().max(1e-4 * mean).max(f32::MIN_POSITIVE);
    roots.iter_mut().for_each(|root| *root /= length);
    (roots, length / days.len() as f32)
}

#[inline(always)]
fn product(one: &Curve, other: &Curve) -> f32 {
    let mut lanes = [0.0; 8];
    for step in 0..STEPS {
        lanes[step % 8] += one[step] * other[step];
    }
    lanes.iter().sum()
}

/// The mean reading in each half hour of the clock face.
#[inline(always)]
fn half_hours<'a>(series: &'a Series, day: usize, spare: &'a mut Curve) -> &'a Curve {
    let (readings, per_day) = (series.readings(day), series.calendar.per_day);
    if let (STEPS, Ok(as_they_are)) = (per_day, readings.try_into()) {
        return as_they_are;
    }
    let face = if readings.len() == per_day { readings } else { &series.on_clock_face(day) };
    for (step, mean) in spare.iter_mut().enumerate() {
        let part = &face[step * per_day / STEPS..][..(per_day / STEPS).max(1)];
        *mean = part.iter().sum::<f32>() / part.len() as f32;
    }
    spare
}
