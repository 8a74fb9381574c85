//! Faults in the shape of a smooth series: a sudden step, and a shifted clock.

use super::series::{Case, LASTING_DAYS, Ranked};
use super::{Marks, Reason};

/// A step goes beyond all usual changes at its time by this share of the load, and by `STEP_NOISES` times the
/// series' noise. Weather and holidays come on gradually.
const STEP: f32 = 0.12;
const STEP_NOISES: f32 = 8.0;
/// A step is over when the series has been back in its usual range for this many hours.
const BACK_HOURS: usize = 3;
/// Moving a day in time must cut its distance from the reference days to this share.
const BETTER: f32 = 0.5;
/// One site may really start early or late.
const BETTER_ALONE: f32 = 0.2;
/// Weather and holidays make a day's swing larger or smaller, which is no fault of the clock.
const SWINGS: [f32; 5] = [0.4, 0.6, 0.8, 1.0, 1.25];
/// The shares of a sum's meters whose clocks are tried as shifted, besides all.
const SHARES: [f32; 4] = [0.2, 0.3, 0.5, 0.7];

pub fn judge(case: &Case, marks: &mut Marks) {
    if case.is_regular() {
        let past: Vec<Vec<f32>> = case.past().iter().map(|&day| on_clock_face(case, day)).collect();
        shifted_clock(case, &past, marks);
        steps(case, &past, marks);
    }
}

fn on_clock_face(case: &Case, day: usize) -> Vec<f32> {
    let calendar = case.series.calendar;
    let mut face = vec![f32::NAN; calendar.per_day];
    calendar.columns(day).for_each(|column| face[calendar.times[column] as usize] = case.series.kwh[column]);
    face
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.filter(|x| !x.is_nan()).fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

/// A day that is unlike the reference days, but like them when they are moved in time.
fn shifted_clock(case: &Case, past: &[Vec<f32>], marks: &mut Marks) {
    let calendar = case.series.calendar;
    if !case.series.has_most(case.day) {
        return;
    }
    let (own, hour, per_day) = (on_clock_face(case, case.day), calendar.intervals(1), calendar.per_day);
    // Weather can make either the ramps or the curve look moved, but seldom both.
    let ramps = Likeness::new(&own, past, |face| {
        let ramp = |time: usize| time.checked_sub(hour).map_or(f32::NAN, |before| face[time] - face[before]);
        (0..per_day).map(ramp).collect()
    });
    if ramps.unmoved <= ramps.usual {
        return;
    }
    let curves = Likeness::new(&own, past, |face| {
        let level = mean(face.iter().copied());
        face.iter().map(|value| value - level).collect()
    });
    if curves.unmoved <= 1.25 * curves.usual {
        return;
    }
    // When the clocks change, the sun and some timers do move by an hour.
    let clocks_changed = (case.past()[0]..=case.day).any(|day| calendar.columns(day).len() != per_day);
    let step = per_day.div_ceil(48);
    let least = if clocks_changed { hour + 2 * step } else { step };
    let better = if case.series.summed { BETTER } else { BETTER_ALONE };
    let all = |lag: usize| curves.fits(lag, 1.0, better) && ramps.fits(lag, 1.0, better.sqrt());
    let some =
        |lag: usize| SHARES.iter().any(|&share| curves.fits(lag, share, 0.7) && ramps.fits(lag, share, 0.85));
    if (least..=per_day - least).step_by(step).any(all)
        || case.series.summed
            && curves.unmoved > 1.5 * curves.usual
            && (4 * hour..=per_day - 4 * hour).step_by(hour).any(some)
    {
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
        let swung = |swing: f32| likeness.distance(0, swing, 0.0);
        likeness.unmoved = SWINGS.map(swung).into_iter().fold(f32::INFINITY, f32::min);
        likeness
    }

    /// With one part of the load moved by `lag`. To the second nearest day, as the nearest may have the fault.
    fn distance(&self, lag: usize, stays: f32, moves: f32) -> f32 {
        let to = |day: &Vec<f32>| {
            let moved = day.iter().zip(&day[lag..]).map(|(now, later)| stays * now + moves * later);
            mean(self.own.iter().zip(moved).map(|(own, moved)| (own - moved).abs()))
        };
        self.past.iter().map(to).collect::<Ranked>().low(2)
    }

    fn fits(&self, lag: usize, share: f32, better: f32) -> bool {
        self.distance(lag, 1.0 - share, share) < (better * self.unmoved).min(1.4 * self.usual)
    }
}

/// A stretch outside the series' usual range that begins with a step, and has not lasted three days.
fn steps(case: &Case, past: &[Vec<f32>], marks: &mut Marks) {
    let (kwh, calendar) = (case.series.kwh, case.series.calendar);
    let (per_day, lasting) = (calendar.per_day, LASTING_DAYS * calendar.per_day);
    let time = |column: usize| calendar.times[column] as usize;
    let level = case.typical(|day| day.level);
    let first = case.columns.start.saturating_sub(lasting + 2 * per_day).max(case.window.start + 1);
    let size = |column: usize| kwh[column - 1].abs().min(kwh[column].abs()).max(0.5 * level);
    let mut candidates = (first..case.columns.end)
        .filter(|&column| (kwh[column] - kwh[column - 1]).abs() > STEP * size(column))
        .peekable();
    if candidates.peek().is_none() {
        return;
    }
    let at = |time: usize| past.iter().map(|day| day[time]).collect::<Ranked>();
    let loads: Vec<Ranked> = (0..per_day).map(at).collect();
    let mut changes = vec![Vec::with_capacity(past.len()); per_day];
    for column in case.past().iter().flat_map(|&day| calendar.columns(day)).filter(|&c| c > case.window.start)
    {
        changes[time(column)].push(kwh[column] - kwh[column - 1]);
    }
    let noise = mean(changes.iter().flat_map(|changes| {
        let usual = mean(changes.iter().copied());
        changes.iter().map(move |change| (change - usual).abs())
    }));
    let changes: Vec<Ranked> = changes.into_iter().map(Ranked::from_iter).collect();
    let near = calendar.intervals(1);
    let mut real = None;
    for column in candidates {
        let change = kwh[column] - kwh[column - 1];
        let sign = change.signum();
        let outermost = |ranked: &Ranked| if sign > 0.0 { ranked.high(2) } else { -ranked.low(2) };
        // Timers drift and clocks change, so a change is usual if it was seen within an hour of this time.
        let times = (0..=2 * near).map(|offset| (time(column) + per_day + offset - near) % per_day);
        let usual = times.map(|time| outermost(&changes[time])).fold(0.0, f32::max);
        let own_time = change.abs() - outermost(&changes[time(column)]).max(0.0);
        let step = if time(column) == 0 { own_time } else { change.abs() - usual };
        // After a real step, the daily ramps are of another size too.
        if step <= (STEP * size(column)).max(STEP_NOISES * noise) || real == Some(sign) {
            continue;
        }
        let outside = |column: usize| sign * kwh[column] - outermost(&loads[time(column)]) > 0.25 * step;
        let mut stop = column;
        for later in column..case.window.end.min(column + lasting) {
            if outside(later) {
                stop = later + 1;
            } else if stop == column || later >= stop + calendar.intervals(BACK_HOURS) {
                break;
            }
        }
        let stays = |days: usize| {
            let columns = column + days * per_day..case.window.end.min(column + (days + 1) * per_day);
            let known = columns.clone().filter(|&column| !kwh[column].is_nan()).count();
            let offset = mean(columns.map(|column| sign * (kwh[column] - loads[time(column)].median())));
            4 * known >= 3 * per_day && offset > 0.25 * step
        };
        if (0..LASTING_DAYS).all(stays) {
            real = Some(sign);
        } else {
            marks.set(column..stop, Reason::Shift);
        }
    }
}
