//! A shifted clock: a day that is unlike the reference days, but like them when they are moved in time.

use super::series::{Case, Ranked, mean};
use super::{Marks, Reason};

/// Moving the days must cut the distance to this share. One site may really start early or late.
const BETTER: f32 = 0.5;
const BETTER_ALONE: f32 = 0.2;
/// Weather and holidays make a day's swing larger or smaller, which is no fault of the clock.
const SWINGS: [f32; 5] = [0.4, 0.6, 0.8, 1.0, 1.25];

/// `past` has the reference days on the clock face.
pub fn shifted(case: &Case, past: &[Vec<f32>], marks: &mut Marks) {
    let calendar = case.series.calendar;
    let (hour, per_day) = (calendar.intervals(1), calendar.per_day);
    if !case.series.has_most(case.day) {
        return;
    }
    let curves_of = |day: usize| {
        Likeness::new(&case.series.on_clock_face(day), past, |face| {
            let level = mean(face.iter().copied());
            face.iter().map(|value| value - level).collect()
        })
    };
    let curves = curves_of(case.day);
    if curves.unmoved <= 1.25 * curves.usual {
        return;
    }
    // Weather can make either the curve or its ramps look moved, but seldom both.
    let ramps = Likeness::new(&case.series.on_clock_face(case.day), past, |face| {
        let ramp = |time: usize| time.checked_sub(hour).map_or(f32::NAN, |before| face[time] - face[before]);
        (0..per_day).map(ramp).collect()
    });
    let step = per_day.div_ceil(48);
    let least = if case.clock_change().is_some() { 2 * hour } else { step };
    let better = if case.series.is_sum() { BETTER } else { BETTER_ALONE };
    let an_hour_off = curves.distance(hour, 1.0).min(curves.distance(per_day - hour, 1.0));
    let explained = |lag: usize| case.clock_change().is_some() && an_hour_off < curves.distance(lag, 1.0);
    let fits = |&lag: &usize| curves.fits(lag, better) && ramps.fits(lag, better.sqrt()) && !explained(lag);
    let lags = (least..=per_day - least).step_by(step).filter(fits);
    let faulty = match lags.min_by_key(|&lag| lag.min(per_day - lag)) {
        // Timetables do change by an hour.
        Some(lag) if lag.min(per_day - lag) <= hour => !case.lasts(|day| {
            let other = curves_of(day);
            other.distance(lag, 1.0) < other.distance(0, 1.0)
        }),
        Some(_) => true,
        None => false,
    };
    if faulty {
        marks.set(case.columns.clone(), Reason::Clock);
    }
}

/// How near one view of a day, such as its ramps, is to the same view of the reference days.
struct Likeness {
    own: Vec<f32>,
    /// Each day twice over, so that a slice of it is the day moved in time.
    past: Vec<Vec<f32>>,
    /// The distance from one reference day to the next.
    usual: f32,
    unmoved: f32,
}

impl Likeness {
    fn new(own: &[f32], past: &[Vec<f32>], view: impl Fn(&[f32]) -> Vec<f32>) -> Self {
        let past: Vec<Vec<f32>> = past.iter().map(|face| view(face).repeat(2)).collect();
        let apart = |pair: &[Vec<f32>]| mean(pair[0].iter().zip(&pair[1]).map(|(a, b)| (a - b).abs()));
        let usual = past.windows(2).map(apart).collect::<Ranked>().median();
        let mut likeness = Self { own: view(own), past, usual, unmoved: 0.0 };
        let swung = |swing: f32| likeness.distance(0, swing);
        likeness.unmoved = SWINGS.map(swung).into_iter().fold(f32::INFINITY, f32::min);
        likeness
    }

    /// To the second nearest day once they are moved by `lag`, as the nearest may have the fault.
    fn distance(&self, lag: usize, swing: f32) -> f32 {
        let to = |day: &Vec<f32>| {
            mean(self.own.iter().zip(&day[lag..]).map(|(own, moved)| (own - swing * moved).abs()))
        };
        self.past.iter().map(to).collect::<Ranked>().low(2)
    }

    fn fits(&self, lag: usize, better: f32) -> bool {
        self.distance(lag, 1.0) < (better * self.unmoved).min(1.6 * self.usual)
    }
}
