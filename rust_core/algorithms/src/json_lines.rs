//! Lines of JSON objects to dictionary-encoded columns of text. A number keeps the digits it was written with.

use std::collections::HashMap;

use jiter::{Jiter, JiterError, Peek};

/// So many names of keys that were not expected are reported.
const MOST_NEW_KEYS: usize = 16;

/// Row `i` is text number `codes[i]`, or null where that is -1. Text `n` is `bytes[offsets[n]..offsets[n + 1]]`.
pub struct Column {
    pub codes: Vec<i32>,
    pub offsets: Vec<i64>,
    pub bytes: Vec<u8>,
    numbers: HashMap<Box<[u8]>, i32, foldhash::fast::RandomState>,
    last: i32,
}

impl Column {
    fn new() -> Self {
        Self { codes: Vec::new(), offsets: vec![0], bytes: Vec::new(), numbers: HashMap::default(), last: -1 }
    }

    fn is(&self, code: i32, text: &[u8]) -> bool {
        let ends = usize::try_from(code).ok().and_then(|code| self.offsets.get(code..code + 2));
        ends.is_some_and(|ends| self.bytes[ends[0] as usize..ends[1] as usize] == *text)
    }

    /// In a sorted file a text is mostly the last one again, or the one that followed it before.
    fn code(&mut self, text: &[u8]) -> i32 {
        let guess = [self.last, self.last + 1].into_iter().find(|&code| self.is(code, text));
        self.last = guess.or_else(|| self.numbers.get(text).copied()).unwrap_or_else(|| {
            let code = self.numbers.len() as i32;
            self.numbers.insert(text.into(), code);
            self.bytes.extend_from_slice(text);
            self.offsets.push(self.bytes.len() as i64);
            code
        });
        self.last
    }
}

/// Lines are counted from 1. A blank one is neither a row nor malformed.
pub struct Table {
    /// One for each key that is wanted.
    pub columns: Vec<Column>,
    pub lines: Vec<i64>,
    pub malformed: Vec<i64>,
    pub line_count: i64,
    pub new_keys: Vec<String>,
}

/// `keys` are all that are expected, and the first `wanted` of them become columns.
pub fn read(block: &[u8], keys: &[String], wanted: usize) -> Table {
    let columns = (0..wanted.min(keys.len())).map(|_| Column::new()).collect();
    let mut table =
        Table { columns, lines: Vec::new(), malformed: Vec::new(), line_count: 0, new_keys: Vec::new() };
    let line_end = if block.contains(&b'\n') { b'\n' } else { b'\r' };
    let mut row = Row { keys, order: Vec::new(), codes: vec![-1; table.columns.len()] };
    let mut rest = block;
    while !rest.is_empty() {
        table.line_count += 1;
        // Parsing finds the end of a sound line, which spares a search through each.
        let opens = rest.iter().find(|&&byte| byte != b' ' && byte != b'\t') == Some(&b'{');
        let parsed = if opens { row.read(rest, &mut table).unwrap_or(0) } else { 0 };
        let end =
            rest[parsed..].iter().position(|&byte| byte == line_end).map_or(rest.len(), |at| parsed + at);
        if !rest[parsed..end].trim_ascii().is_empty() {
            table.malformed.push(table.line_count);
        } else if parsed > 0 {
            table.lines.push(table.line_count);
            table.columns.iter_mut().zip(&row.codes).for_each(|(column, &code)| column.codes.push(code));
        }
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    table
}

struct Row<'a> {
    keys: &'a [String],
    /// The keys of the line before, in its order, which the next line nearly always has too.
    order: Vec<usize>,
    codes: Vec<i32>,
}

impl Row<'_> {
    /// Reads the object at the start of `text`, and gives its length.
    fn read(&mut self, text: &[u8], table: &mut Table) -> Result<usize, JiterError> {
        let mut json = Jiter::new(text).with_allow_inf_nan();
        self.codes.fill(-1);
        let mut place = 0;
        let mut found = json.next_object()?.map(|key| self.number(key, place, &mut table.new_keys));
        while let Some(number) = found {
            match (table.columns.get_mut(number), json.peek()?) {
                (Some(column), Peek::String) => {
                    self.codes[number] = column.code(json.known_str()?.as_bytes())
                }
                (Some(column), peek) if peek != Peek::Null => {
                    let start = json.current_index();
                    json.known_skip(peek)?;
                    self.codes[number] = column.code(json.slice_to_current(start));
                }
                (_, peek) => json.known_skip(peek)?,
            }
            place += 1;
            found = json.next_key()?.map(|key| self.number(key, place, &mut table.new_keys));
        }
        Ok(json.current_index())
    }

    /// A key's place among `keys`, or their count if it is not one of them.
    fn number(&mut self, key: &str, place: usize, new_keys: &mut Vec<String>) -> usize {
        if let Some(&number) = self.order.get(place).filter(|&&n| self.keys.get(n).is_some_and(|k| k == key))
        {
            return number;
        }
        let number = self.keys.iter().position(|known| known == key).unwrap_or(self.keys.len());
        if number == self.keys.len() && new_keys.len() < MOST_NEW_KEYS && !new_keys.iter().any(|k| k == key) {
            new_keys.push(key.to_owned());
        }
        self.order.resize(self.order.len().max(place + 1), 0);
        self.order[place] = number;
        number
    }
}
