//! Finds faulty readings. docs/screening.md gives the rules and the reasons for them.
//!
//! Each local day of a series is judged against its reference days, a fortnight that ends two days earlier.
//! A verdict depends on nothing more than `DAYS_BEFORE` days before the day and `DAYS_AFTER` days after it.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Error, Matrix, Result, require};
use series::{Case, Kind, Series};

mod clock;
mod common;
mod day;
mod factor;
mod habits;
mod lasting;
mod scale;
mod series;
mod spikes;
mod steps;
mod still;

pub use common::{Common, common_faults};
pub use lasting::lasting_suspects;
pub use series::Calendar;

pub const DAYS_BEFORE: usize = 16;
pub const DAYS_AFTER: usize = 3;
const METERS_PER_TASK: usize = 64;

/// The codes are places in Python's `REASONS`, counted from 1. Zero is a reading that stands.
#[derive(Clone, Copy)]
enum Reason {
    Spike = 1,
    CatchUp,
    Zeros,
    Stuck,
    Scale,
    Sign,
    Shift,
    Clock,
}

/// The verdict on one day of a series: a code for each of its columns.
#[derive(Default)]
struct Marks {
    columns: Range<usize>,
    /// Empty until one is set, which on most days none is.
    codes: Vec<u8>,
}

impl Marks {
    fn reset(&mut self, columns: Range<usize>) {
        self.codes.clear();
        self.columns = columns;
    }

    /// The codes of those of `columns` that lie in the day.
    fn within(&mut self, columns: Range<usize>) -> &mut [u8] {
        let place = |column: usize| column.clamp(self.columns.start, self.columns.end) - self.columns.start;
        let places = place(columns.start)..place(columns.end);
        if places.is_empty() {
            return &mut [];
        }
        self.codes.resize(self.columns.len(), 0);
        &mut self.codes[places]
    }

    /// The first reason that is found for a reading is the one that it keeps.
    fn set(&mut self, columns: Range<usize>, reason: Reason) {
        self.within(columns).iter_mut().filter(|code| **code == 0).for_each(|code| *code = reason as u8);
    }

    fn any(&self) -> bool {
        self.codes.iter().any(|&code| code != 0)
    }
}

/// Applies every rule to one day. `crowded` marks the columns in which many meters are still at once,
/// and `in_crowd` says whether the day has any.
///
/// The rules are inlined, as each begins with a test that ends it on an ordinary day and costs less than a call.
#[inline(always)]
fn judge(series: &Series, day: usize, crowded: &[bool], in_crowd: bool, marks: &mut Marks) {
    marks.reset(series.calendar.columns(day));
    if series.days[day].count == 0 {
        return;
    }
    let case = Case::new(series, day);
    spikes::whole_day_at_once(&case, marks);
    spikes::impossible(&case, marks);
    if !case.has_past() {
        return;
    }
    spikes::negative_code(&case, marks);
    scale::multiplied(&case, marks);
    scale::flipped(&case, marks);
    spikes::isolated(&case, marks);
    still::zeros(&case, crowded, in_crowd, marks);
    still::stuck(&case, crowded, in_crowd, marks);
    if !marks.any() {
        scale::level(&case, marks);
    }
    if !marks.any() && case.is_smooth() && case.is_regular() {
        let past: Vec<Vec<f32>> = case.past().iter().map(|&day| series.on_clock_face(day)).collect();
        clock::shifted(&case, &past, marks);
        steps::passing(&case, &past, marks);
    }
}

/// A stretch of one meter's readings, within one day, that is set aside.
pub struct Finding {
    /// The meter's row, the first and the stop column, and the reason's code.
    pub place: [i32; 4],
    /// What the meter usually uses or exports in that time, in kWh.
    pub usual: f32,
}

pub struct Screening {
    pub findings: Vec<Finding>,
    /// For each judged day, the energy of all readings, with those set aside counted at their usual size.
    pub energy: Vec<f64>,
}

/// Judges the days `judged` of every meter.
///
/// `rulings` has rows of (meter's row or -1 for all, first column, stop column, code). They overrule the rules
/// and `common`, later rows overrule earlier ones, and code 0 keeps readings.
pub fn screen(
    kwh: Matrix<f32>,
    calendar: &Calendar,
    judged: Range<usize>,
    common: &Common,
    rulings: Matrix<i32>,
) -> Result<Screening> {
    calendar.check(kwh, &judged)?;
    let fits = common.codes.len() == kwh.columns() && common.crowded.len() == kwh.columns();
    require(fits, Error::Shape, "the common faults must cover the panel's columns")?;
    let rulings = Rulings::new(rulings, kwh)?;
    let shared_on = |day: usize| {
        let columns = calendar.columns(day);
        (common.crowded[columns.clone()].contains(&true), common.codes[columns].iter().any(|&code| code != 0))
    };
    let shared: Vec<(bool, bool)> = (0..calendar.days()).map(shared_on).collect();
    let tasks = (0..kwh.rows().div_ceil(METERS_PER_TASK)).into_par_iter().map(|task| {
        let mut part = Screening { findings: Vec::new(), energy: vec![0.0; judged.len()] };
        let mut marks = Marks::default();
        for meter in task * METERS_PER_TASK..kwh.rows().min((task + 1) * METERS_PER_TASK) {
            let series = Series::new(kwh.row(meter), calendar, &judged, Kind::Meter);
            for (day, energy) in judged.clone().zip(&mut part.energy) {
                let (in_crowd, has_codes) = shared[day];
                judge(&series, day, &common.crowded, in_crowd, &mut marks);
                if has_codes {
                    let columns = calendar.columns(day);
                    for (own, &shared) in marks.within(columns.clone()).iter_mut().zip(&common.codes[columns])
                    {
                        *own = if *own == 0 { shared } else { *own };
                    }
                }
                rulings.apply(meter, &mut marks);
                *energy += f64::from(collect(&series, day, meter, &marks, &mut part.findings));
            }
        }
        part
    });
    let mut all = Screening { findings: Vec::new(), energy: vec![0.0; judged.len()] };
    for part in tasks.collect::<Vec<_>>() {
        all.findings.extend(part.findings);
        all.energy.iter_mut().zip(part.energy).for_each(|(total, energy)| *total += energy);
    }
    Ok(all)
}

/// Adds the day's findings, and returns its energy.
#[inline(always)]
fn collect(series: &Series, day: usize, meter: usize, marks: &Marks, findings: &mut Vec<Finding>) -> f32 {
    let own = &series.days[day];
    if own.count == 0 || !marks.any() {
        return own.energy();
    }
    let case = Case::new(series, day);
    let usual = if case.has_past() { scale::usual_level(&case, marks) } else { own.floor };
    let (mut energy, first) = (0.0, findings.len());
    for (column, &code) in marks.columns.clone().zip(&marks.codes) {
        let value = series.kwh[column];
        if value.is_nan() {
            continue;
        }
        energy += if code == 0 { value.abs() } else { usual };
        let (column, code) = (column as i32, i32::from(code));
        match findings[first..].last_mut() {
            Some(last) if last.place[2] == column && last.place[3] == code => {
                last.place[2] += 1;
                last.usual += usual;
            }
            _ if code != 0 => {
                findings.push(Finding { place: [meter as i32, column, column + 1, code], usual })
            }
            _ => {}
        }
    }
    energy
}

struct Rulings<'a> {
    rows: &'a [[i32; 4]],
    /// Places in `rows`, by meter and then in their own order. Those for all meters come first.
    order: Vec<usize>,
}

impl<'a> Rulings<'a> {
    fn new(rulings: Matrix<'a, i32>, kwh: Matrix<f32>) -> Result<Self> {
        require(rulings.columns() == 4, Error::Shape, "rulings need four columns")?;
        let rows = rulings.values().as_chunks::<4>().0;
        let valid = |&[meter, first, stop, code]: &[i32; 4]| {
            (-1..kwh.rows() as i32).contains(&meter)
                && 0 <= first
                && first <= stop
                && u8::try_from(code).is_ok()
        };
        require(rows.iter().all(valid), Error::Value, "a ruling is outside the panel")?;
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&place| rows[place][0]);
        Ok(Self { rows, order })
    }

    fn of(&self, meter: i32) -> &[usize] {
        let end = |meter| self.order.partition_point(|&place| self.rows[place][0] <= meter);
        &self.order[end(meter - 1)..end(meter)]
    }

    #[inline(always)]
    fn apply(&self, meter: usize, marks: &mut Marks) {
        if self.rows.is_empty() {
            return;
        }
        let (mut shared, mut own) = (self.of(-1), self.of(meter as i32));
        loop {
            let own_first = shared.first().is_none_or(|shared| own.first().is_some_and(|own| own < shared));
            let next = if own_first { own.split_off_first() } else { shared.split_off_first() };
            let Some(&place) = next else { return };
            let [_, first, stop, code] = self.rows[place];
            marks.within(first as usize..stop as usize).fill(code as u8);
        }
    }
}
