//! A series cut into local days, and one day beside the days that it is judged against.

use std::ops::Range;

use super::day::{Day, summaries};
use super::{DAYS_AFTER, DAYS_BEFORE};
use crate::{Error, Matrix, Result, require};

/// A plausible change is real once it has lasted this many days.
pub const LASTING_DAYS: usize = 3;
/// With fewer reference days, only impossible readings are set aside.
pub const FEWEST_DAYS: usize = 3;
/// A mean load above this is no home's, and is smooth enough for its shape to be judged.
const LARGE_KW: f32 = 10.0;
/// A regular series differs from one day to the next by less than this share of its load. Sun and wind do more.
const REGULAR: f32 = 0.3;

/// For this many days after the clocks change, the sun and some timers really are an hour off.
const SETTLING_DAYS: usize = 5;

/// How a panel's columns fall into local days.
pub struct Calendar<'a> {
    /// The column of each midnight, from 0 to the panel's width.
    pub midnights: &'a [i64],
    /// Each column's place on the clock face.
    pub times: &'a [i32],
    /// Intervals in a day without a clock change.
    pub per_day: usize,
}

impl Calendar<'_> {
    pub(super) fn check(&self, kwh: Matrix<f32>, judged: &Range<usize>) -> Result<()> {
        let width = kwh.columns();
        require(i32::try_from(width.max(kwh.rows())).is_ok(), Error::Shape, "the panel is too large")?;
        let whole = self.midnights.first() == Some(&0)
            && self.midnights.last() == Some(&(width as i64))
            && self.midnights.is_sorted()
            && self.times.len() == width;
        require(whole, Error::Shape, "the days must cover the panel's columns")?;
        let on_face = self.per_day >= 24 && self.times.iter().all(|&time| (time as usize) < self.per_day);
        require(on_face, Error::Value, "a time of day is outside the day")?;
        require(judged.start <= judged.end && judged.end <= self.days(), Error::Value, "no such days")
    }

    pub(super) fn days(&self) -> usize {
        self.midnights.len() - 1
    }

    pub(super) fn columns(&self, day: usize) -> Range<usize> {
        self.midnights[day] as usize..self.midnights[day + 1] as usize
    }

    /// The days that a verdict on `days` may depend on.
    pub(super) fn around(&self, days: &Range<usize>) -> Range<usize> {
        days.start.saturating_sub(DAYS_BEFORE)..self.days().min(days.end + DAYS_AFTER)
    }

    pub(super) fn span(&self, days: Range<usize>) -> Range<usize> {
        self.midnights[days.start] as usize..self.midnights[days.end] as usize
    }

    pub(super) fn intervals(&self, hours: usize) -> usize {
        hours * self.per_day / 24
    }

    pub(super) fn hour(&self, column: usize) -> usize {
        self.times[column] as usize * 24 / self.per_day
    }
}

/// No limit in kW applies to a weighted sum of meters.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Meter,
    Sum,
}

pub struct Series<'a> {
    pub kwh: &'a [f32],
    pub calendar: &'a Calendar<'a>,
    /// Empty where no judged day needs it.
    pub days: Vec<Day>,
    pub kind: Kind,
    /// Over all of `days`: the greatest level and floor, and what any of them does. They let most days skip a rule.
    pub top_level: f32,
    pub top_floor: f32,
    pub exports: bool,
    pub exports_at_midnight: bool,
    /// The days that have most of their readings, and how many of them come before each day.
    full_days: Vec<usize>,
    full_before: Vec<usize>,
}

impl<'a> Series<'a> {
    pub fn new(kwh: &'a [f32], calendar: &'a Calendar, judged: &Range<usize>, kind: Kind) -> Self {
        let days = summaries(kwh, calendar, calendar.around(judged));
        let (mut top_level, mut top_floor, mut exports, mut exports_at_midnight) = (0.0, 0.0, false, false);
        let (mut full_days, mut full_before) =
            (Vec::with_capacity(days.len()), Vec::with_capacity(days.len()));
        for (place, day) in days.iter().enumerate() {
            top_level = if day.level > top_level { day.level } else { top_level };
            top_floor = if day.floor > top_floor { day.floor } else { top_floor };
            exports |= day.lowest < 0.0;
            exports_at_midnight |= day.exports_at_midnight;
            full_before.push(full_days.len());
            if has_most(day, calendar) {
                full_days.push(place);
            }
        }
        Self {
            kwh,
            calendar,
            days,
            kind,
            top_level,
            top_floor,
            exports,
            exports_at_midnight,
            full_days,
            full_before,
        }
    }

    pub fn readings(&self, day: usize) -> &'a [f32] {
        &self.kwh[self.calendar.columns(day)]
    }

    pub fn is_sum(&self) -> bool {
        self.kind == Kind::Sum
    }

    /// A day's readings by time of day, whether or not the clocks change on it.
    pub fn on_clock_face(&self, day: usize) -> Vec<f32> {
        let mut face = vec![f32::NAN; self.calendar.per_day];
        for column in self.calendar.columns(day) {
            face[self.calendar.times[column] as usize] = self.kwh[column];
        }
        face
    }

    /// Whether a day has enough readings to stand for a day.
    pub fn has_most(&self, day: usize) -> bool {
        has_most(&self.days[day], self.calendar)
    }
}

fn has_most(day: &Day, calendar: &Calendar) -> bool {
    4 * day.count >= 3 * calendar.per_day
}

/// Of the values that are not NaN.
pub fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.filter(|x| !x.is_nan()).fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

/// A few numbers, one for each reference day, in rising order.
pub struct Ranked {
    values: [f32; DAYS_BEFORE],
    pub len: usize,
}

impl FromIterator<f32> for Ranked {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        let (mut given, mut len) = ([0.0; DAYS_BEFORE], 0);
        for value in values.into_iter().filter(|value| !value.is_nan()).take(DAYS_BEFORE) {
            given[len] = value;
            len += 1;
        }
        // Counting each value's lesser ones takes no branches, unlike a sort.
        let mut places = [0u32; DAYS_BEFORE];
        for other in &given[..len] {
            places.iter_mut().zip(&given).for_each(|(place, value)| *place += u32::from(other < value));
        }
        let mut values = [f32::NEG_INFINITY; DAYS_BEFORE];
        places.iter().zip(&given[..len]).for_each(|(&place, &value)| values[place as usize] = value);
        // Equal values took one place, and left the next ones empty.
        for place in 1..len {
            values[place] = if values[place] > values[place - 1] { values[place] } else { values[place - 1] };
        }
        Self { values, len }
    }
}

impl Ranked {
    /// NaN if there are none, which fails every comparison.
    fn at(&self, place: usize) -> f32 {
        if self.len == 0 { f32::NAN } else { self.values[place] }
    }

    pub fn median(&self) -> f32 {
        self.at(self.len.saturating_sub(1) / 2)
    }

    /// The `rank`th lowest of a fortnight's values. Of fewer, one that is nearer the lowest.
    pub fn low(&self, rank: usize) -> f32 {
        self.at((rank - 1).min(self.len / 4))
    }

    pub fn high(&self, rank: usize) -> f32 {
        self.at(self.len.saturating_sub(1 + (rank - 1).min(self.len / 4)))
    }
}

/// One day of a series, with its reference days.
pub struct Case<'a> {
    pub series: &'a Series<'a>,
    pub day: usize,
    pub own: &'a Day,
    pub columns: Range<usize>,
    /// The columns that a rule may look at.
    pub window: Range<usize>,
    /// The energy of one interval at 1 kW, or zero for a sum.
    at_one_kw: f32,
    past: &'a [usize],
}

impl<'a> Case<'a> {
    /// The two days before are no reference, as a fault may have begun on them, unless the meter is that new.
    #[inline(always)]
    pub fn new(series: &'a Series, day: usize) -> Self {
        let (calendar, before) = (series.calendar, &series.full_before);
        let around = calendar.around(&(day..day + 1));
        let (first, settled) = (before[around.start], before[day.saturating_sub(LASTING_DAYS - 1)]);
        let past = &series.full_days[first..settled.max(before[day].min(first + FEWEST_DAYS))];
        let (columns, window) = (calendar.columns(day), calendar.span(around));
        let at_one_kw = if series.is_sum() { 0.0 } else { 24.0 / calendar.per_day as f32 };
        Self { series, day, own: &series.days[day], columns, window, at_one_kw, past }
    }

    pub fn past(&self) -> &[usize] {
        self.past
    }

    pub fn past_days(&self) -> impl Iterator<Item = &Day> {
        self.past().iter().map(|&day| &self.series.days[day])
    }

    pub fn has_past(&self) -> bool {
        self.past.len() >= FEWEST_DAYS
    }

    /// A statistic of the reference days. Days of only zeros say nothing about a meter's size.
    pub fn ranked(&self, statistic: impl Fn(&Day) -> f32) -> Ranked {
        self.past_days().filter(|day| day.peak > 0.0).map(statistic).collect()
    }

    pub fn typical(&self, statistic: impl Fn(&Day) -> f32) -> f32 {
        self.ranked(statistic).median().max(0.0)
    }

    /// The energy of one interval at a load in kW, or zero for a sum.
    pub fn at_kw(&self, kw: f32) -> f32 {
        kw * self.at_one_kw
    }

    #[inline(always)]
    pub fn is_smooth(&self) -> bool {
        let large = self.at_kw(LARGE_KW);
        self.series.top_level > large
            && 2 * self.past_days().filter(|day| day.level > large).count() > self.past.len()
    }

    /// Whether it exports by day and rests at night, so that a cloud can take nearly all of its load.
    pub fn is_solar_farm(&self) -> bool {
        let like_one = |day: &&Day| day.lowest == -day.peak && day.floor < 0.01 * day.level;
        2 * self.past_days().filter(like_one).count() > self.past.len()
    }

    /// Whether the days repeat closely, whatever their sign. Under a week of them has not shown its weekend.
    pub fn is_regular(&self) -> bool {
        let change = |pair: &[usize]| {
            let both = self.series.readings(pair[0]).iter().zip(self.series.readings(pair[1]));
            let apart = both.map(|(one, other)| (one.abs() - other.abs()).abs());
            apart.filter(|apart| !apart.is_nan()).sum::<f32>() / self.series.days[pair[1]].energy()
        };
        self.past.len() >= 7 && self.past().windows(2).map(change).collect::<Ranked>().median() < REGULAR
    }

    /// The day on which the clocks changed, if that is this day or one shortly before it.
    pub fn clock_change(&self) -> Option<usize> {
        self.clock_change_since(self.day.saturating_sub(SETTLING_DAYS))
    }

    /// Whether the clocks have changed so lately that most reference days are from before.
    pub fn past_has_other_clock(&self) -> bool {
        self.past.get(self.past.len() / 2).is_some_and(|&middle| self.clock_change_since(middle).is_some())
    }

    fn clock_change_since(&self, first: usize) -> Option<usize> {
        let calendar = self.series.calendar;
        (first..=self.day).find(|&day| calendar.columns(day).len() != calendar.per_day)
    }

    /// How many intervals share one of the meter's readings, as two do when it is hourly and the store is not.
    pub fn reading_width(&self) -> usize {
        let readings = self.past().last().map_or(&[][..], |&day| self.series.readings(day));
        let mut repeats = readings.chunk_by(|one, next| one == next);
        // Midnight may cut the first and the last one short.
        repeats.next();
        repeats.next_back();
        let shortest = repeats.filter(|same| !same[0].is_nan()).map(<[f32]>::len).min();
        shortest.filter(|&width| width <= self.series.calendar.intervals(1)).unwrap_or(1)
    }

    /// The longest stretch around `column` in which all readings are `alike`.
    pub fn stretch(&self, column: usize, mut alike: impl FnMut(f32) -> bool) -> Range<usize> {
        let kwh = self.series.kwh;
        let after = kwh[column..self.window.end].iter().take_while(|&&value| alike(value)).count();
        let before = kwh[self.window.start..column].iter().rev().take_while(|&&value| alike(value)).count();
        column - before..column + after
    }

    /// Whether a stretch is three days long. A clock change may take an hour from them.
    pub fn is_lasting(&self, stretch: &Range<usize>) -> bool {
        stretch.len() >= self.series.calendar.intervals(24 * LASTING_DAYS - 1)
    }

    /// Whether this day is one of three in a row that are all `changed`.
    pub fn lasts(&self, changed: impl Fn(usize) -> bool) -> bool {
        let days = self.series.calendar.around(&(self.day..self.day + 1));
        let holds = |&day: &usize| self.series.days[day].count > 0 && changed(day);
        let before = (days.start..self.day).rev().take(LASTING_DAYS - 1).take_while(holds).count();
        before + 1 + (self.day + 1..days.end).take_while(holds).count() >= LASTING_DAYS
    }
}
