//! Faults in the shape of a smooth series: a sudden step, and a shifted clock.

use super::series::{Case, LASTING_DAYS, Ranked};
use super::{Marks, Reason};

/// With fewer reference days, a series has not yet shown its weekend.
const FEWEST_DAYS: usize = 7;
/// A step goes beyond all usual changes at its time by this share of the load, and by `STEP_NOISES` times the
/// series' noise. Weather and holidays come on gradually.
const STEP: f32 = 0.12;
const STEP_NOISES: f32 = 8.0;
/// A step is over when the series has been back in its usual range for this many hours.
const BACK_HOURS: usize = 3;
/// Moving a day in time must cut its distance from the reference days to this share.
const BETTER: f32 = 0.6;
/// One site may really start early or late.
const BETTER_ALONE: f32 = 0.33;

pub fn judge(case: &Case, marks: &mut Marks) {
    if case.past().len() >= FEWEST_DAYS {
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

/// A day that is unlike the reference days, but like them when it is moved in time.
fn shifted_clock(case: &Case, past: &[Vec<f32>], marks: &mut Marks) {
    let calendar = case.series.calendar;
    if !case.series.has_most(case.day) {
        return;
    }
    // Days are compared by their ramps, which keep their times whatever the weather does to the level.
    let hour = calendar.intervals(1);
    let ramps = |face: &[f32]| -> Vec<f32> {
        (0..face.len())
            .map(|time| time.checked_sub(hour).map_or(f32::NAN, |before| face[time] - face[before]))
            .collect()
    };
    let past: Vec<Vec<f32>> = past.iter().map(|face| ramps(face)).collect();
    let twice = ramps(&on_clock_face(case, case.day)).repeat(2);
    let distance = |one: &[f32], other: &[f32]| mean(one.iter().zip(other).map(|(a, b)| (a - b).abs()));
    // The second nearest, as the nearest may have the same fault.
    let from_past =
        |lag: usize| past.iter().map(|day| distance(&twice[lag..], day)).collect::<Ranked>().low(2);
    let usual: Ranked = past.windows(2).map(|pair| distance(&pair[0], &pair[1])).collect();
    let unmoved = from_past(0);
    if unmoved <= 1.25 * usual.median() {
        return;
    }
    // When the clocks change, the sun and some timers do move by an hour.
    let clocks_changed =
        (case.past()[0]..=case.day).any(|day| calendar.columns(day).len() != calendar.per_day);
    let step = calendar.per_day.div_ceil(48);
    let least = if clocks_changed { calendar.intervals(1) + 2 * step } else { step };
    let moved = (least..=calendar.per_day - least).step_by(step).map(from_past).fold(f32::INFINITY, f32::min);
    let better = if case.series.summed { BETTER } else { BETTER_ALONE };
    if moved < better * unmoved && moved < 1.5 * usual.median() {
        marks.set(case.columns.clone(), Reason::Clock);
    }
}

/// A stretch outside the series' usual range that begins with a step, and has not lasted three days.
fn steps(case: &Case, past: &[Vec<f32>], marks: &mut Marks) {
    let (kwh, calendar) = (case.series.kwh, case.series.calendar);
    let (per_day, lasting) = (calendar.per_day, LASTING_DAYS * calendar.per_day);
    let time = |column: usize| calendar.times[column] as usize;
    let level = case.typical(|day| day.level);
    let first = case.columns.start.saturating_sub(lasting).max(case.window.start + 1);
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
    for column in candidates {
        let change = kwh[column] - kwh[column - 1];
        let sign = change.signum();
        let outermost = |ranked: &Ranked| if sign > 0.0 { ranked.high(2) } else { -ranked.low(2) };
        // Timers drift and clocks change, so a change is usual if it was seen within an hour of this time.
        let times = (0..=2 * near).map(|offset| (time(column) + per_day + offset - near) % per_day);
        let usual = times.map(|time| outermost(&changes[time])).fold(0.0, f32::max);
        let own_time = change.abs() - outermost(&changes[time(column)]).max(0.0);
        let step = if time(column) == 0 { own_time } else { change.abs() - usual };
        if step <= (STEP * size(column)).max(STEP_NOISES * noise) {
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
        if !(0..LASTING_DAYS).all(stays) {
            marks.set(column..stop, Reason::Shift);
        }
    }
}
