//! Overlapping runs to runs that do not overlap, cut into periods.
//!
//! The highest precedence wins an interval, and then the later arrival. Each surviving reading keeps its own
//! precedence, so that merging changes no later merge.

use std::collections::BTreeMap;

use super::{Runs, Value};
use crate::{Error, Result, require};

/// A longer gap ends a run, so that sparse readings take no more room than dense ones.
const LONGEST_GAP: usize = 48;

/// What became of the counted readings, and the change that they made to the sum of all.
#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    pub new: u64,
    pub repeated: u64,
    pub corrected: u64,
    pub outdated: u64,
    pub added: f64,
}

/// One period's runs, by meter and then by time.
pub struct Period<T> {
    pub meter: Vec<i32>,
    pub start: Vec<i64>,
    pub offsets: Vec<i64>,
    pub values: Vec<T>,
    /// Each run's highest precedence.
    pub precedence: Vec<i64>,
    /// Each value's precedence; empty when that is its run's throughout.
    pub precedences: Vec<i64>,
}

pub struct Merged<T> {
    pub periods: BTreeMap<i64, Period<T>>,
    pub tally: Tally,
}

/// Runs with a precedence for each of them or, if that slice is not empty, for each value.
pub type Part<'a, T> = (Runs<'a, T>, &'a [i64], &'a [i64]);

/// The stretch of one run that lies in one period.
struct Piece<'a, T> {
    period: i64,
    /// Slots from the start of the period.
    place: usize,
    values: &'a [T],
    precedence: i64,
    precedences: &'a [i64],
    counted: bool,
}

/// Merges `parts`, given in order of arrival, and counts the readings of `parts[counted_from..]`.
pub fn merge<T: Value>(
    parts: &[Part<T>],
    meters: usize,
    period_slots: usize,
    counted_from: usize,
) -> Result<Merged<T>> {
    require((1..1 << 24).contains(&period_slots), Error::Value, "the period is out of range")?;
    let (bounds, order) = by_meter(parts, meters)?;
    let mut merged = Merged { periods: BTreeMap::new(), tally: Tally::default() };
    let mut values = vec![T::GAP; period_slots];
    let mut precedences = vec![0; period_slots];
    let mut pieces = Vec::new();
    for meter in 0..meters {
        pieces.clear();
        for &(part, run) in &order[bounds[meter]..bounds[meter + 1]] {
            let counted = part as usize >= counted_from;
            cut(&parts[part as usize], run as usize, period_slots, counted, &mut pieces);
        }
        pieces.sort_by_key(|piece| piece.period);
        for pieces in pieces.chunk_by(|a, b| a.period == b.period) {
            let period = merged.periods.entry(pieces[0].period).or_insert_with(Period::new);
            let first = pieces[0].period * period_slots as i64;
            if let [piece] = pieces {
                if piece.counted {
                    merged.tally.count_as_new(piece.values);
                }
                let start = first + piece.place as i64;
                period.push(meter, start, piece.values, piece.precedence, piece.precedences);
                continue;
            }
            let (mut low, mut high) = (period_slots, 0);
            for piece in pieces {
                overlay(piece, &mut values, &mut precedences, &mut merged.tally);
                (low, high) = (low.min(piece.place), high.max(piece.place + piece.values.len()));
            }
            period.push(meter, first + low as i64, &values[low..high], 0, &precedences[low..high]);
            values[low..high].fill(T::GAP);
        }
    }
    merged.periods.retain(|_, period| !period.meter.is_empty());
    Ok(merged)
}

type Order = Vec<(u32, u32)>;

/// A stable counting sort: meter `m` has the (part, run) pairs `order[bounds[m]..bounds[m + 1]]`.
fn by_meter<T>(parts: &[Part<T>], meters: usize) -> Result<(Vec<usize>, Order)> {
    require(meters <= i32::MAX as usize, Error::Value, "too many meters")?;
    let mut bounds = vec![0; meters + 2];
    for (runs, precedence, precedences) in parts {
        let fits = precedence.len() == runs.meter.len() && u32::try_from(precedence.len()).is_ok();
        let each_fits = precedences.is_empty() || precedences.len() == runs.values.len();
        require(fits && each_fits, Error::Shape, "precedences do not match the runs")?;
        for &meter in runs.meter {
            require((meter as usize) < meters, Error::Value, "a run's meter is out of range")?;
            bounds[meter as usize + 2] += 1;
        }
    }
    for meter in 1..bounds.len() {
        bounds[meter] += bounds[meter - 1];
    }
    let mut order = vec![(0, 0); bounds[meters + 1]];
    for (part, (runs, ..)) in parts.iter().enumerate() {
        for (run, &meter) in runs.meter.iter().enumerate() {
            let next = &mut bounds[meter as usize + 1];
            order[*next] = (part as u32, run as u32);
            *next += 1;
        }
    }
    Ok((bounds, order))
}

fn cut<'a, T>(part: &Part<'a, T>, run: usize, slots: usize, counted: bool, pieces: &mut Vec<Piece<'a, T>>) {
    let &(ref runs, precedence, precedences) = part;
    let mut span = runs.span(run);
    let mut period = runs.start[run].div_euclid(slots as i64);
    let mut place = runs.start[run].rem_euclid(slots as i64) as usize;
    while !span.is_empty() {
        let inside = span.start..span.end.min(span.start + slots - place);
        span.start = inside.end;
        pieces.push(Piece {
            period,
            place,
            values: &runs.values[inside.clone()],
            precedence: precedence[run],
            precedences: precedences.get(inside).unwrap_or_default(),
            counted,
        });
        (period, place) = (period + 1, 0);
    }
}

fn overlay<T: Value>(piece: &Piece<T>, values: &mut [T], precedences: &mut [i64], tally: &mut Tally) {
    let mut uncounted = Tally::default();
    let tally = if piece.counted { tally } else { &mut uncounted };
    let cells = values[piece.place..].iter_mut().zip(&mut precedences[piece.place..]);
    for (index, (&value, (held, held_precedence))) in piece.values.iter().zip(cells).enumerate() {
        if value.is_gap() {
            continue;
        }
        let precedence = piece.precedences.get(index).copied().unwrap_or(piece.precedence);
        if held.is_gap() {
            tally.new += 1;
            tally.added += value.into();
        } else if *held == value {
            tally.repeated += 1;
        } else if precedence >= *held_precedence {
            tally.corrected += 1;
            tally.added += value.into() - (*held).into();
        } else {
            tally.outdated += 1;
        }
        if held.is_gap() || precedence >= *held_precedence {
            (*held, *held_precedence) = (value, precedence);
        }
    }
}

impl Tally {
    fn count_as_new<T: Value>(&mut self, values: &[T]) {
        // Eight running sums, so that the additions need not wait for each other.
        let mut sums = [0.0; 8];
        for chunk in values.chunks(8) {
            for (sum, &value) in sums.iter_mut().zip(chunk) {
                *sum += if value.is_gap() { 0.0 } else { value.into() };
            }
        }
        self.added += sums.iter().sum::<f64>();
        self.new += values.iter().filter(|value| !value.is_gap()).count() as u64;
    }
}

impl<T: Value> Period<T> {
    fn new() -> Self {
        let (meter, start, values) = (Vec::new(), Vec::new(), Vec::new());
        Self { meter, start, offsets: vec![0], values, precedence: Vec::new(), precedences: Vec::new() }
    }

    /// Appends a stretch of one meter as runs that begin and end with a reading.
    fn push(&mut self, meter: usize, start: i64, values: &[T], precedence: i64, precedences: &[i64]) {
        let mut from = 0;
        while let Some(skipped) = values[from..].iter().position(|value| !value.is_gap()) {
            from += skipped;
            let span = from..from + run_length(&values[from..]);
            from = span.end;
            self.meter.push(meter as i32);
            self.start.push(start + span.start as i64);
            let each = precedences.get(span.clone()).unwrap_or_default();
            self.push_precedences(&values[span.clone()], each.first().copied().unwrap_or(precedence), each);
            self.values.extend_from_slice(&values[span]);
            self.offsets.push(self.values.len() as i64);
        }
    }

    fn push_precedences(&mut self, values: &[T], first: i64, each: &[i64]) {
        let given = || values.iter().zip(each).filter(|(value, _)| !value.is_gap()).map(|(_, &own)| own);
        let uniform = given().all(|own| own == first);
        if !uniform && self.precedences.is_empty() {
            for (&precedence, &stop) in self.precedence.iter().zip(&self.offsets[1..]) {
                self.precedences.resize(stop as usize, precedence);
            }
        }
        self.precedence.push(if uniform { first } else { given().fold(first, i64::max) });
        if !uniform {
            // A gap repeats its predecessor, which costs nothing once the column is delta-encoded.
            self.precedences.extend(values.iter().zip(each).scan(first, |last, (value, &own)| {
                *last = if value.is_gap() { *last } else { own };
                Some(*last)
            }));
        } else if !self.precedences.is_empty() {
            self.precedences.resize(self.values.len() + values.len(), first);
        }
    }
}

/// The length of the run that `values` begins, up to its last reading before a long gap or the end.
fn run_length<T: Value>(values: &[T]) -> usize {
    let mut length = 1;
    loop {
        let ahead = &values[length..values.len().min(length + LONGEST_GAP + 1)];
        match ahead.iter().rposition(|value| !value.is_gap()) {
            Some(last) => length += last + 1,
            None => return length,
        }
    }
}
