//! A sudden step in a regular series, such as an outage of a part of it.

use super::series::{Case, LASTING_DAYS, Ranked, mean};
use super::{Marks, Reason};

/// A step goes beyond all usual changes at its time by this share of the load, and by `STEP_NOISES` times the
/// series' noise. Weather and holidays come on gradually.
const STEP: f32 = 0.12;
/// One site's equipment starts and stops in steps too.
const STEP_ALONE: f32 = 0.6;
const STEP_NOISES: f32 = 8.0;
/// A step is over when the series has been back in its usual range for this many hours.
const BACK_HOURS: usize = 3;

/// A stretch outside the series' usual range that begins with a step, and has not lasted three days.
/// `past` has the reference days on the clock face.
pub fn passing(case: &Case, past: &[Vec<f32>], marks: &mut Marks) {
    let (kwh, calendar) = (case.series.kwh, case.series.calendar);
    let (per_day, lasting) = (calendar.per_day, LASTING_DAYS * calendar.per_day);
    let time = |column: usize| calendar.times[column] as usize;
    let least = if case.series.is_sum() { STEP } else { STEP_ALONE };
    let level = case.typical(|day| day.level);
    let first = case.columns.start.saturating_sub(lasting + 2 * per_day).max(case.window.start + 1);
    let size = |column: usize| kwh[column - 1].abs().min(kwh[column].abs()).max(0.5 * level);
    let mut candidates = (first..case.columns.end)
        .filter(|&column| (kwh[column] - kwh[column - 1]).abs() > least * size(column))
        .peekable();
    if candidates.peek().is_none() || case.is_solar_farm() {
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
        if step <= (least * size(column)).max(STEP_NOISES * noise) || real == Some(sign) {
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
