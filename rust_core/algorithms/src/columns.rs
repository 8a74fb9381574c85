//! Blocks of CSV and JSON Lines to columns.
//!
//! Only the plainest spellings of numbers and times are read here. Whatever else a file holds is left to
//! Arrow, which also reads these spellings to the same values.

pub mod csv;
pub mod json_lines;
mod spellings;

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;

/// What a column is to be read as.
#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Float32,
    Float64,
    Integer,
    /// In ticks with so many `decimals` of a second, up to 9. Either every time has an offset, or none has.
    Time {
        decimals: u32,
        zoned: bool,
    },
}

pub enum Values {
    /// Each row's number among the column's distinct texts.
    Codes(Vec<i32>),
    Float32(Vec<f32>),
    Float64(Vec<f64>),
    Integers(Vec<i64>),
}

pub struct Column<'a> {
    pub values: Values,
    /// The rows that have no value.
    pub nulls: Vec<i64>,
    pub texts: Texts<'a>,
    kind: Kind,
    decimal_mark: u8,
}

impl<'a> Column<'a> {
    fn new(kind: Kind, decimal_mark: u8) -> Self {
        let values = match kind {
            Kind::Text => Values::Codes(Vec::new()),
            Kind::Float32 => Values::Float32(Vec::new()),
            Kind::Float64 => Values::Float64(Vec::new()),
            Kind::Integer | Kind::Time { .. } => Values::Integers(Vec::new()),
        };
        let texts = Texts { offsets: vec![0], ..Texts::default() };
        Self { values, nulls: Vec::new(), texts, kind, decimal_mark }
    }

    /// Adds cells, or gives `None` at one that is neither plainly of the column's kind nor blank.
    #[inline(always)]
    fn extend(
        &mut self,
        cells: impl Iterator<Item = Cow<'a, [u8]>>,
        is_blank: impl Fn(&[u8]) -> bool,
    ) -> Option<()> {
        macro_rules! read {
            ($values:ident, $spelling:ident $(, $more:expr)*) => {
                for cell in cells {
                    let value = spellings::$spelling(&cell $(, $more)*);
                    if value.is_none() {
                        is_blank(&cell).then(|| self.nulls.push($values.len() as i64))?;
                    }
                    $values.push(value.unwrap_or_default());
                }
            };
        }
        let mark = self.decimal_mark;
        match (&mut self.values, self.kind) {
            (Values::Codes(codes), _) => codes.extend(cells.map(|cell| self.texts.code(cell))),
            (Values::Float32(values), _) => read!(values, float32, mark),
            (Values::Float64(values), _) => read!(values, float64, mark),
            (Values::Integers(values), Kind::Time { decimals, zoned }) => {
                read!(values, time, decimals, zoned)
            }
            (Values::Integers(values), _) => read!(values, integer),
        }
        Some(())
    }

    fn push_null(&mut self) {
        fn padded<T: Default>(values: &mut Vec<T>) -> i64 {
            values.push(T::default());
            values.len() as i64 - 1
        }
        self.nulls.push(match &mut self.values {
            Values::Codes(codes) => padded(codes),
            Values::Float32(values) => padded(values),
            Values::Float64(values) => padded(values),
            Values::Integers(values) => padded(values),
        });
    }

    /// Makes room for rows, which spares copying the column each time it grows.
    fn reserve(&mut self, rows: usize) {
        match &mut self.values {
            Values::Codes(codes) => codes.reserve_exact(rows),
            Values::Float32(values) => values.reserve_exact(rows),
            Values::Float64(values) => values.reserve_exact(rows),
            Values::Integers(values) => values.reserve_exact(rows),
        }
    }
}

/// Distinct texts in the order in which they came. Text `n` is `bytes[offsets[n]..offsets[n + 1]]`.
#[derive(Default)]
pub struct Texts<'a> {
    pub offsets: Vec<i32>,
    pub bytes: Vec<u8>,
    codes: HashMap<Text<'a>, i32>,
    last: i32,
    step: i32,
}

impl<'a> Texts<'a> {
    /// In a sorted file a text is mostly the last one again, or the one that followed it before.
    #[inline(always)]
    fn code(&mut self, text: Cow<'a, [u8]>) -> i32 {
        let guess = self.last + self.step;
        if (0..=1).contains(&self.step) && self.is(guess as usize, &text) {
            self.last = guess;
        } else {
            let text = Text(text);
            let code = self.codes.get(&text).copied().unwrap_or_else(|| self.add(text));
            (self.step, self.last) = (code - self.last, code);
        }
        self.last
    }

    fn is(&self, code: usize, text: &[u8]) -> bool {
        let ends = self.offsets.get(code..code + 2);
        ends.is_some_and(|ends| same(&self.bytes[ends[0] as usize..ends[1] as usize], text))
    }

    fn add(&mut self, text: Text<'a>) -> i32 {
        let code = self.codes.len() as i32;
        self.bytes.extend_from_slice(&text.0);
        self.offsets.push(self.bytes.len() as i32);
        self.codes.insert(text, code);
        code
    }
}

#[derive(Eq)]
struct Text<'a>(Cow<'a, [u8]>);

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        same(&self.0, &other.0)
    }
}

impl Hash for Text<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0);
    }
}

/// `==`, without a call for texts of the usual lengths.
#[inline(always)]
fn same(one: &[u8], other: &[u8]) -> bool {
    match one.len() {
        length if length != other.len() => false,
        8..=16 => {
            one.first_chunk::<8>() == other.first_chunk() && one.last_chunk::<8>() == other.last_chunk()
        }
        _ => one == other,
    }
}

/// A little more than the rows in `bytes` of text, going by a sample of it.
fn rows_in(bytes: usize, sample_rows: usize, sample_bytes: usize) -> usize {
    bytes * sample_rows / sample_bytes * 21 / 20
}
