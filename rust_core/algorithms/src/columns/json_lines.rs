//! Lines of JSON objects. In a column of text, a number keeps the digits it was written with.

use std::borrow::Cow;
use std::iter::once;

use jiter::{Jiter, JiterError, Peek};

use super::spellings::is_number;
use super::{Column, Kind, rows_in, same};

/// So many names of keys that were not expected are reported.
const MOST_NEW_KEYS: usize = 16;
/// After so many rows, room is made for the others.
const SAMPLE_ROWS: usize = 256;

/// Lines are counted from 1. A blank one is neither a row nor malformed.
pub struct Table<'a> {
    /// One for each key that is wanted.
    pub columns: Vec<Column<'a>>,
    pub lines: Vec<i64>,
    pub malformed: Vec<i64>,
    pub line_count: i64,
    pub new_keys: Vec<String>,
}

/// `keys` are all that are expected. The first of them become columns of `kinds`, or of text where a value is
/// not plainly of that kind.
pub fn read<'a>(block: &'a [u8], keys: &[String], mut kinds: Vec<Kind>) -> Table<'a> {
    kinds.truncate(keys.len());
    loop {
        match read_as(block, keys, &kinds) {
            Ok(table) => return table,
            Err(misfit) => kinds[misfit] = Kind::Text,
        }
    }
}

/// The error is the number of a column that does not fit its kind.
fn read_as<'a>(block: &'a [u8], keys: &[String], kinds: &[Kind]) -> Result<Table<'a>, usize> {
    let columns = kinds.iter().map(|&kind| Column::new(kind, b'.')).collect();
    let mut table =
        Table { columns, lines: Vec::new(), malformed: Vec::new(), line_count: 0, new_keys: Vec::new() };
    let line_end = if block.contains(&b'\n') { b'\n' } else { b'\r' };
    let mut row = Row { keys, cells: vec![None; kinds.len()], pattern: Vec::new(), closing: None };
    let mut rest = block;
    while !rest.is_empty() {
        table.line_count += 1;
        // Parsing finds the end of a sound line, which spares a search through each.
        let parsed = row.read_like_last(rest).unwrap_or_else(|| {
            let opens = rest.iter().find(|&&byte| byte != b' ' && byte != b'\t') == Some(&b'{');
            if opens { row.read(rest, &mut table.new_keys).unwrap_or(0) } else { 0 }
        });
        let end =
            rest[parsed..].iter().position(|&byte| byte == line_end).map_or(rest.len(), |at| parsed + at);
        if !rest[parsed..end].trim_ascii().is_empty() {
            table.malformed.push(table.line_count);
        } else if parsed > 0 {
            table.lines.push(table.line_count);
            for (number, (column, cell)) in table.columns.iter_mut().zip(&mut row.cells).enumerate() {
                match cell.take() {
                    Some(cell) => column.extend(once(cell), |_| false).ok_or(number)?,
                    None => column.push_null(),
                }
            }
            if table.lines.len() == SAMPLE_ROWS {
                let rows = rows_in(rest.len(), SAMPLE_ROWS, block.len() - rest.len());
                table.lines.reserve_exact(rows);
                table.columns.iter_mut().for_each(|column| column.reserve(rows));
            }
        }
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    Ok(table)
}

/// A value's place in a line.
struct Member<'a> {
    /// All that stands between the value before and this one, with the key and any quotes.
    before: &'a [u8],
    /// The key's place among those that are expected.
    key: usize,
    quoted: bool,
}

struct Row<'a, 'k> {
    keys: &'k [String],
    cells: Vec<Option<Cow<'a, [u8]>>>,
    /// The last object that was parsed in full. The next nearly always differs from it only in its values.
    pattern: Vec<Member<'a>>,
    /// What followed its last value. `None` if it was not sound.
    closing: Option<&'a [u8]>,
}

impl<'a> Row<'a, '_> {
    /// As `read`, for an object that fits the pattern and has only numbers, nulls and unescaped strings.
    #[inline(always)]
    fn read_like_last(&mut self, text: &'a [u8]) -> Option<usize> {
        let after = |text: &'a [u8], start: &[u8]| {
            text.split_at_checked(start.len()).filter(|(first, _)| same(first, start)).map(|(_, rest)| rest)
        };
        let (closing, mut rest) = (self.closing?, text);
        for member in &self.pattern {
            let stops = if member.quoted { *b"\"\\" } else { *b",}" };
            let value;
            (value, rest) = split_at_stop(after(rest, member.before)?, stops);
            let given = member.quoted || (value.len() <= 40 && is_number(value, b'.'));
            if !given && value != b"null" {
                return None;
            }
            if let Some(cell) = self.cells.get_mut(member.key) {
                *cell = given.then_some(value.into());
            }
        }
        Some(text.len() - after(rest, closing)?.len())
    }

    /// Reads the object at the start of `text`, and gives its length.
    fn read(&mut self, text: &'a [u8], new_keys: &mut Vec<String>) -> Result<usize, JiterError> {
        let mut json = Jiter::new(text).with_allow_inf_nan();
        self.cells.fill(None);
        self.closing = None;
        let (mut place, mut last_end) = (0, 0);
        let mut found = json.next_object()?.map(|key| self.number(key, place, new_keys));
        while let Some(key) = found {
            let peek = json.peek()?;
            let quoted = peek == Peek::String;
            let start = json.current_index() + usize::from(quoted);
            json.known_skip(peek)?;
            let end = json.current_index() - usize::from(quoted);
            if let Some(cell) = self.cells.get_mut(key) {
                *cell = match &text[start..end] {
                    _ if peek == Peek::Null => None,
                    value if quoted && value.contains(&b'\\') => {
                        Some(Jiter::new(&text[start - 1..]).next_str()?.as_bytes().to_vec().into())
                    }
                    value => Some(value.into()),
                };
            }
            let member = Member { before: &text[last_end..start], key, quoted };
            match self.pattern.get_mut(place) {
                Some(old) => *old = member,
                None => self.pattern.push(member),
            }
            (place, last_end) = (place + 1, end);
            found = json.next_key()?.map(|key| self.number(key, place, new_keys));
        }
        self.pattern.truncate(place);
        self.closing = Some(&text[last_end..json.current_index()]);
        Ok(json.current_index())
    }

    /// A key's place among `keys`, or their count if it is not one of them.
    fn number(&self, key: &str, place: usize, new_keys: &mut Vec<String>) -> usize {
        let as_before = self.pattern.get(place).map(|member| member.key);
        if let Some(number) = as_before.filter(|&n| self.keys.get(n).is_some_and(|known| known == key)) {
            return number;
        }
        let number = self.keys.iter().position(|known| known == key).unwrap_or(self.keys.len());
        if number == self.keys.len() && new_keys.len() < MOST_NEW_KEYS && !new_keys.iter().any(|k| k == key) {
            new_keys.push(key.to_owned());
        }
        number
    }
}

/// Splits `text` before the first control character or one of `stops`, looking at eight bytes at a time.
#[inline(always)]
fn split_at_stop(text: &[u8], stops: [u8; 2]) -> (&[u8], &[u8]) {
    const ONES: u64 = u64::MAX / 255;
    // The top bit is set in the first byte that is below `limit`, and in none before it.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let mut at = 0;
    while let Some(&bytes) = text[at..].first_chunk() {
        let word = u64::from_le_bytes(bytes);
        let [first, second] = stops.map(|stop| below(word ^ (ONES * u64::from(stop)), 1));
        let found = first | second | below(word, 0x20);
        if found != 0 {
            return text.split_at(at + found.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    text.split_at(at + text[at..].iter().take_while(|byte| **byte >= 0x20 && !stops.contains(byte)).count())
}
