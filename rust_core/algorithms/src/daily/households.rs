//! Draws simulated households' readings, day by day.
//!
//! A home draws a base load, a routine scaled by correlated noise, appliances that start at random while
//! it is active, and heating and cooling, less what its solar panels make. Each home and day has its own
//! random stream, so any range of homes and days can be drawn alone.

use rayon::prelude::*;

use super::random::Random;
use crate::{Error, Matrix, Result, require};

/// The purposes of a home's random streams.
const DAY: u64 = 0;
const DRIFT: u64 = 1;
const ABSENCE: u64 = 2;
const OUTAGE: u64 = 3;

/// Days between the independent values through which a home's level drifts.
const DRIFT_DAYS: i64 = 16;
/// Absences and outages lie within spells of this many days.
const SPELL_DAYS: i64 = 11;
/// How long the noise on a routine takes to lose most of its memory.
const MEMORY_HOURS: f32 = 1.6;

pub struct Homes<'a> {
    pub seeds: &'a [i64],
    /// Homes x (working day, then day off) x times of day: activity, with a mean near 1.
    pub routines: Matrix<'a, f32>,
    /// Homes x the fields of `Traits`.
    pub traits: Matrix<'a, f32>,
}

pub struct Calendar<'a> {
    /// For each day: its number, 1 for a day off, and its count of slots.
    pub days: Matrix<'a, i64>,
    /// For each slot.
    pub time_of_day: &'a [i32],
    /// For each slot: a factor on activity, degrees of cold, degrees of heat, and solar kW per kW peak.
    pub weather: Matrix<'a, f32>,
}

/// Powers are in kW.
struct Traits {
    base: f32,
    routine: f32,
    /// The standard deviation of the logarithm of the routine's noise.
    roughness: f32,
    starts_per_hour: f32,
    appliance: f32,
    heating_per_degree: f32,
    cooling_per_degree: f32,
    solar_peak: f32,
    /// The chances that a spell has an absence and an outage, and that a day loses a few readings.
    absence: f32,
    outage: f32,
    dropout: f32,
    /// The days on which the meter is fitted and is gone.
    first_day: f32,
    stop_day: f32,
}

impl From<[f32; 13]> for Traits {
    fn from(row: [f32; 13]) -> Self {
        Self {
            base: row[0],
            routine: row[1],
            roughness: row[2],
            starts_per_hour: row[3],
            appliance: row[4],
            heating_per_degree: row[5],
            cooling_per_degree: row[6],
            solar_peak: row[7],
            absence: row[8],
            outage: row[9],
            dropout: row[10],
            first_day: row[11],
            stop_day: row[12],
        }
    }
}

/// Fills `kwh`, which is homes x slots, with whole Wh and with NaN for gaps.
pub fn draw_readings(kwh: &mut [f32], homes: &Homes, calendar: &Calendar) -> Result<()> {
    let (count, slots, width) = (homes.seeds.len(), calendar.time_of_day.len(), homes.routines.columns() / 2);
    let fits = homes.routines.rows() == count && (homes.traits.rows(), homes.traits.columns()) == (count, 13);
    require(fits && kwh.len() == count * slots, Error::Shape, "each home needs routines, traits and a row")?;
    let fits =
        (calendar.weather.rows(), calendar.weather.columns(), calendar.days.columns()) == (slots, 4, 3);
    require(fits, Error::Shape, "each slot needs 4 values of weather, and each day 3 numbers")?;
    let (days, traits) = (calendar.days.values().as_chunks::<3>().0, homes.traits.values().as_chunks().0);
    let sound = |&[day, off, length]: &[i64; 3]| {
        i32::try_from(day).is_ok() && (0..2).contains(&off) && (0..=slots as i64).contains(&length)
    };
    let covered = days.iter().all(sound) && days.iter().map(|day| day[2]).sum::<i64>() == slots as i64;
    require(covered, Error::Value, "the days must cover the slots")?;
    let known = calendar.time_of_day.iter().all(|&time| (time as usize) < width);
    require(known, Error::Value, "a time of day lies outside the routines")?;

    let weather = calendar.weather.values().as_chunks().0;
    kwh.par_chunks_mut(slots.max(1)).enumerate().for_each(|(index, row)| {
        let home = Home { seed: homes.seeds[index], traits: traits[index].into() };
        let mut first = 0;
        for &[day, off, length] in days {
            let span = first..first + length as usize;
            first = span.end;
            let routine = &homes.routines.row(index)[off as usize * width..][..width];
            home.live(
                day,
                routine,
                &calendar.time_of_day[span.clone()],
                &weather[span.clone()],
                &mut row[span],
            );
        }
    });
    Ok(())
}

struct Home {
    seed: i64,
    traits: Traits,
}

impl Home {
    fn live(&self, day: i64, routine: &[f32], times: &[i32], weather: &[[f32; 4]], kwh: &mut [f32]) {
        let traits = &self.traits;
        // A meter works on the day that it is fitted, so that every one is heard from.
        let failed = day as f32 > traits.first_day && self.during(OUTAGE, traits.outage, day);
        if failed || !(traits.first_day..traits.stop_day).contains(&(day as f32)) {
            return kwh.fill(f32::NAN);
        }
        let mut random = Random::new(self.seed, DAY, day);
        let hours = 24.0 / routine.len() as f32;
        let drift = self.drift(day);
        let presence = if self.during(ABSENCE, traits.absence, day) { 0.03 } else { 1.0 };
        let vigour = presence * growth(0.24 * drift + 0.13 * random.bell() - 0.03);
        let base = traits.base * growth(0.16 * drift);
        let sunshine = traits.solar_peak * (1.0 + 0.08 * random.bell());
        // The whole routine runs a little early or late.
        let delay = (0.4 * random.bell() / hours).round() as isize;
        let delay = delay.rem_euclid(routine.len().max(1) as isize) as usize;
        let memory = 1.0 / growth(hours / MEMORY_HOURS);
        let novelty = (1.0 - memory * memory).sqrt();
        let (mut mood, mut appliance_kw, mut hours_left) = (random.bell(), 0.0, 0.0f32);

        for ((kwh, &time), &[season, cold, heat, sun]) in kwh.iter_mut().zip(times).zip(weather) {
            let time = time as usize + delay;
            let activity =
                vigour * season * routine[if time < routine.len() { time } else { time - routine.len() }];
            mood = memory * mood + novelty * random.bell();
            let noise = growth(traits.roughness * (mood - 0.5 * traits.roughness));
            if random.uniform() < traits.starts_per_hour * hours * activity * (0.5 + 0.5 * noise) {
                // Mostly a kettle's few minutes, now and then an oven's or a dryer's hour or two.
                hours_left += 0.04 + 1.6 * random.uniform().powi(5);
                appliance_kw = traits.appliance * (0.5 + random.uniform());
            }
            let running = hours_left.min(hours);
            hours_left -= running;
            let climate = traits.heating_per_degree * cold + traits.cooling_per_degree * heat;
            let kw = base * (0.6 + 0.8 * random.uniform())
                + noise * (traits.routine * activity + climate * (0.15 * presence + 0.85 * activity))
                - sunshine * sun;
            *kwh = whole(1000.0 * (kw * hours + appliance_kw * running)) / 1000.0;
        }
        if random.uniform() < traits.dropout {
            let (first, most) = (random.below(kwh.len()), 1 + random.below(routine.len() / 8));
            kwh[first..].iter_mut().take(most).for_each(|kwh| *kwh = f32::NAN);
        }
    }

    /// Whether `day` lies in an episode, of which each spell has one with the given chance.
    fn during(&self, purpose: u64, chance: f32, day: i64) -> bool {
        let day = day + self.seed.rem_euclid(SPELL_DAYS);
        let mut random = Random::new(self.seed, purpose, day.div_euclid(SPELL_DAYS));
        random.uniform() < chance && {
            let length = 1 + (SPELL_DAYS as f32 * random.uniform().powi(2)) as i64;
            let first = random.below((SPELL_DAYS - length + 1) as usize) as i64;
            (first..first + length).contains(&day.rem_euclid(SPELL_DAYS))
        }
    }

    fn drift(&self, day: i64) -> f32 {
        let day = day + self.seed.rem_euclid(DRIFT_DAYS);
        let knot = |ahead| Random::new(self.seed, DRIFT, day.div_euclid(DRIFT_DAYS) + ahead).bell();
        let along = day.rem_euclid(DRIFT_DAYS) as f32 / DRIFT_DAYS as f32;
        (1.0 - along) * knot(0) + along * knot(1)
    }
}

/// Close to `exp`, but quicker and the same on every platform.
fn growth(x: f32) -> f32 {
    (0..5).fold(1.0 + x / 32.0, |power, _| power * power)
}

/// The nearest whole number, for magnitudes under 2^22. `round` is a library call on plain x86-64.
fn whole(x: f32) -> f32 {
    const NO_FRACTION: f32 = (3 << 22) as f32;
    (x + NO_FRACTION) - NO_FRACTION
}
