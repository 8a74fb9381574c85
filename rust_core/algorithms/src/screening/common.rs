//! Faults that many meters share, found in a sample of the population.
//!
//! One home's doubled day or shifted clock is lost in its noise, but shows in the sum of many. And when most
//! meters have one fault, the few that look sound are not to be trusted.

use std::ops::Range;

use rayon::prelude::*;

use super::series::{Calendar, Case, Kind, Series};
use super::{Marks, Reason, Rulings, factor, habits, judge};
use crate::{Matrix, Result};

/// Fewer meters are no crowd, and their sum is no smoother than they are.
const FEWEST_METERS: usize = 4;
/// This share of the meters, and at least three, do not fall still together by chance.
const CROWD: f32 = 0.2;
/// If this share of the meters have one fault, all are set aside.
const MOST: f32 = 0.67;
/// The rules for many meters at once look at no more than this many. A look at fewer clears most days.
const MOST_METERS: usize = 512;
const QUICK_METERS: usize = 128;
/// A meter with a reading of this many times its usual peak would swamp the sum.
const SWAMPING: f32 = 10.0;

/// One value for each column.
pub struct Common {
    /// The reason for which every meter is set aside, or 0.
    pub codes: Vec<u8>,
    /// Whether a crowd of meters reads zero or is stuck.
    pub crowded: Vec<bool>,
}

/// A meter that a user has ruled on is left out of that day's sample. `rulings` are as for `screen`.
pub fn common_faults(
    kwh: Matrix<f32>,
    calendar: &Calendar,
    judged: Range<usize>,
    rulings: Matrix<i32>,
) -> Result<Common> {
    calendar.check(kwh, &judged)?;
    let rulings = Rulings::new(rulings, kwh)?;
    let meters: Vec<Series> = (0..kwh.rows())
        .into_par_iter()
        .map(|meter| Series::new(kwh.row(meter), calendar, &judged, Kind::Meter))
        .collect();
    let everywhere = vec![true; kwh.columns()];
    let days: Vec<Common> = (judged.clone().into_par_iter())
        .map(|day| {
            let columns = calendar.columns(day);
            let ruled = |meter: usize| {
                let mut own = rulings.of(meter as i32).iter().map(|&place| rulings.rows[place]);
                own.any(|[_, first, stop, _]| (first as usize) < columns.end && stop as usize > columns.start)
            };
            let cases = meters.iter().enumerate().filter(|&(meter, _)| !ruled(meter));
            let cases = cases.map(|(_, series)| Case::new(series, day));
            let reporting: Vec<Case> = cases.filter(|case| case.own.count > 0 && case.has_past()).collect();
            common_in_day(&reporting, calendar, day, &everywhere)
        })
        .collect();
    let mut common = Common { codes: vec![0; kwh.columns()], crowded: vec![false; kwh.columns()] };
    for (day, found) in judged.zip(days) {
        common.codes[calendar.columns(day)].copy_from_slice(&found.codes);
        common.crowded[calendar.columns(day)].copy_from_slice(&found.crowded);
    }
    Ok(common)
}

fn common_in_day(cases: &[Case], calendar: &Calendar, day: usize, everywhere: &[bool]) -> Common {
    let columns = calendar.columns(day);
    let mut votes = vec![[0usize; Reason::Clock as usize + 1]; columns.len()];
    let (mut marks, mut sound, mut complete) = (Marks::default(), Vec::new(), 0);
    for case in cases {
        judge(case.series, day, everywhere, true, &mut marks);
        if !marks.any() {
            sound.push(case);
            if case.own.count == columns.len() {
                complete += 1;
                continue;
            }
        }
        let codes = marks.within(columns.clone());
        for ((votes, &code), value) in votes.iter_mut().zip(&*codes).zip(case.series.readings(day)) {
            votes[usize::from(code)] += usize::from(!value.is_nan());
        }
    }
    votes.iter_mut().for_each(|votes| votes[0] += complete);
    let mut common = Common { codes: vec![0; columns.len()], crowded: vec![false; columns.len()] };
    let (quick, sound) = (spread_over(&sound, QUICK_METERS), spread_over(&sound, MOST_METERS));
    let few = sound.len() <= QUICK_METERS;
    if let Some(sum) = weighted_sum(&sound, calendar) {
        judge(&Series::new(&sum, calendar, &(day..day + 1), Kind::Sum), day, everywhere, true, &mut marks);
        if (few || habits::may_be_shifted(&quick)) && habits::shifted(&sound) {
            // A shifted clock also makes a step in the sum, where it begins.
            marks.within(columns.clone()).fill(Reason::Clock as u8);
        } else if few || factor::may_be_in_part(&quick) {
            factor::in_part(&sound, &mut marks);
        }
        common.codes.copy_from_slice(marks.within(columns));
    }
    for ((votes, code), crowded) in votes.iter().zip(&mut common.codes).zip(&mut common.crowded) {
        let reporting = votes.iter().sum::<usize>() as f32;
        let is_share = |count: usize, share: f32| count >= 3 && count as f32 >= share * reporting;
        *crowded = is_share(votes[Reason::Zeros as usize] + votes[Reason::Stuck as usize], CROWD);
        let commonest = (1..votes.len()).max_by_key(|&reason| votes[reason]).unwrap_or(0);
        if is_share(votes[1..].iter().sum(), MOST) {
            *code = commonest as u8;
        }
    }
    common
}

fn spread_over<T: Copy>(all: &[T], most: usize) -> Vec<T> {
    let count = all.len().min(most);
    (0..count).map(|place| all[place * all.len() / count]).collect()
}

/// The meters' sum, in which none counts for more than a median meter, so that it shows what they share.
/// Where some have gaps, the others' departure from their profiles stands for all.
fn weighted_sum(cases: &[&Case], calendar: &Calendar) -> Option<Vec<f32>> {
    let sized = cases.iter().filter_map(|case| {
        let days = &case.series.days[calendar.around(&(case.day..case.day + 1))];
        let beyond = |usual: f32| days.iter().any(|day| day.peak > SWAMPING * usual);
        let swamps = beyond(case.at_kw(1.0)) && beyond(case.typical(|day| day.peak));
        let level = case.typical(|day| day.level);
        (level > 0.0 && !swamps).then_some((case, level))
    });
    let members: Vec<_> = sized.collect();
    if members.len() < FEWEST_METERS {
        return None;
    }
    let mut levels: Vec<f32> = members.iter().map(|&(_, level)| level).collect();
    let median = *levels.select_nth_unstable_by(members.len() / 2, f32::total_cmp).1;
    let window = members[0].0.window.clone();
    let times = &calendar.times[window.clone()];
    // By column: the readings, and the profiles and the levels of the meters that have a gap there.
    let [mut sum, mut gap_profiles, mut gap_levels] = [(); 3].map(|()| vec![0.0f32; window.len()]);
    let (mut profiles, mut total_level) = (vec![0.0f32; calendar.per_day], 0.0);
    let mut profile = vec![0.0f32; calendar.per_day];
    // Meters with no gap are summed first, and their sum's profile stands for theirs.
    let around = calendar.around(&(members[0].0.day..members[0].0.day + 1));
    let (complete, gappy): (Vec<_>, Vec<_>) = members.into_iter().partition(|(case, _)| {
        case.series.days[around.clone()].iter().map(|day| day.count).sum::<usize>() == window.len()
    });
    let mut whole = vec![0.0f32; calendar.times.len()];
    let mut sum = pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (case, level) in &complete {
                let (weight, kwh) = (1.0 / level.max(median), &case.series.kwh[window.clone()]);
                sum.iter_mut().zip(kwh).for_each(|(sum, value)| *sum += weight * value);
                total_level += weight * level;
            }
            sum
        },
    );
    if let Some((case, _)) = complete.first() {
        whole[window.clone()].copy_from_slice(&sum);
        mean_profile(&whole, case, 0.0, &mut profiles);
    }
    for (case, level) in gappy {
        let (weight, kwh) = (1.0 / level.max(median), &case.series.kwh[window.clone()]);
        mean_profile(case.series.kwh, case, level, &mut profile);
        profiles.iter_mut().zip(&profile).for_each(|(total, value)| *total += weight * value);
        total_level += weight * level;
        sum.iter_mut()
            .zip(kwh)
            .for_each(|(sum, value)| *sum += if value.is_nan() { 0.0 } else { weight * value });
        for day in around.clone() {
            let columns = calendar.columns(day);
            if case.series.days[day].count < columns.len() {
                for place in columns.map(|column| column - window.start).filter(|&place| kwh[place].is_nan())
                {
                    gap_profiles[place] += weight * profile[times[place] as usize];
                    gap_levels[place] += weight * level;
                }
            }
        }
    }
    whole.fill(f32::NAN);
    for (place, value) in whole[window].iter_mut().enumerate() {
        let (reported, usual) = (1.0 - gap_levels[place] / total_level, profiles[times[place] as usize]);
        if reported == 1.0 {
            *value = sum[place];
        } else if reported > 0.25 {
            *value = usual + (sum[place] + gap_profiles[place] - usual) / reported;
        }
    }
    Some(whole)
}

/// The mean of the reference days, with the meter's `level` for a gap. Days of a clock change are left out.
fn mean_profile(kwh: &[f32], case: &Case, level: f32, profile: &mut [f32]) {
    profile.fill(0.0);
    let (per_day, mut count) = (profile.len(), 0.0f32);
    for readings in case
        .past()
        .iter()
        .map(|&day| &kwh[case.series.calendar.columns(day)])
        .filter(|day| day.len() == per_day)
    {
        profile.iter_mut().zip(readings).for_each(|(sum, &x)| *sum += if x.is_nan() { level } else { x });
        count += 1.0;
    }
    profile.iter_mut().for_each(|sum| *sum /= count.max(1.0));
}
