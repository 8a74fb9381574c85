//! Regular CSV: each line has every column, and quotes only enclose cells that would need none.
//!
//! A few hundred lines at a time are cut into cells, and then each column is read in a loop of its own.

use wide::u8x16;

use super::{Column, Kind, rows_in};

/// Lines are taken until they fill so many bytes, which stay in the cache with their cells.
const STRETCH: usize = 32 << 10;
/// A wide table's stretch is longer, so that each column has several cells in it.
const STRETCH_A_COLUMN: usize = 128;

pub struct Dialect<'a> {
    /// An ASCII character.
    pub separator: u8,
    pub decimal_mark: u8,
    /// What stands for no value in a column of numbers or times.
    pub blanks: &'a [String],
}

/// The columns that have a kind, and the number of lines. `None` if any line or cell is not regular.
pub fn read<'a>(
    block: &'a [u8],
    kinds: &[Option<Kind>],
    dialect: &Dialect,
) -> Option<(Vec<Column<'a>>, usize)> {
    let wanted = kinds.iter().enumerate().filter_map(|(place, kind)| Some((place, (*kind)?)));
    let (places, mut columns): (Vec<_>, Vec<_>) =
        wanted.map(|(place, kind)| (place, Column::new(kind, dialect.decimal_mark))).unzip();
    let is_blank = |cell: &[u8]| dialect.blanks.iter().any(|blank| blank.as_bytes() == cell);
    let (width, mut rest, mut lines, mut starts) = (kinds.len(), block, 0, Vec::new());
    while !rest.is_empty() {
        let least = STRETCH.max(STRETCH_A_COLUMN * width).min(rest.len());
        let more = rest[least..].iter().position(|&byte| byte == b'\n');
        let stretch;
        (stretch, rest) = rest.split_at(more.map_or(rest.len(), |at| least + at + 1));
        starts.resize(starts.len().max(stretch.len() + 2), 0);
        let cells = Cells::of(stretch, dialect.separator, &mut starts);
        let count = cells.is_regular(width).then_some(cells.lines)?;
        for (&place, column) in places.iter().zip(&mut columns) {
            if lines == 0 {
                column.reserve(rows_in(block.len(), count, stretch.len()));
            }
            let own = (0..count).map(|line| cells.get(line * width + place, place + 1 == width).into());
            column.extend(own, is_blank)?;
        }
        lines += count;
    }
    Some((columns, lines))
}

struct Cells<'a, 's> {
    text: &'a [u8],
    /// Of each cell, and of the one that would follow the last.
    starts: &'s [usize],
    lines: usize,
    /// The number of quotes and carriage returns.
    trimmings: usize,
}

impl<'a, 's> Cells<'a, 's> {
    /// Of whole lines. `starts` begins with 0, and has room for a cell at each byte.
    fn of(text: &'a [u8], separator: u8, starts: &'s mut [usize]) -> Self {
        let (chunks, tail) = text.as_chunks::<64>();
        let mut last_chunk = [!separator; 64];
        last_chunk[..tail.len()].copy_from_slice(tail);
        let (mut count, mut lines, mut trimmings) = (0, 0, 0);
        for number in 0..=chunks.len() {
            let chunk = chunks.get(number).unwrap_or(&last_chunk);
            let line_ends = places(chunk, [b'\n']);
            lines += line_ends.count_ones() as usize;
            trimmings += places(chunk, *b"\"\r").count_ones() as usize;
            let mut ends = line_ends | places(chunk, [separator]);
            while ends != 0 {
                count += 1;
                starts[count] = 64 * number + ends.trailing_zeros() as usize + 1;
                ends &= ends - 1;
            }
        }
        if !text.ends_with(b"\n") {
            (count, lines) = (count + 1, lines + 1);
            starts[count] = text.len() + 1;
        }
        Self { text, starts: &starts[..=count], lines, trimmings }
    }

    /// Only a full parser knows what a quote or carriage return means that is not at a cell's edge.
    fn is_regular(&self, width: usize) -> bool {
        let ends_line =
            |line: usize| self.text.get(self.starts[line * width] - 1).is_none_or(|&b| b == b'\n');
        let trimmed_in = |place: usize| {
            let cells = (0..self.lines).map(|line| line * width + place);
            cells
                .map(|cell| self.written(cell).len() - self.get(cell, place + 1 == width).len())
                .sum::<usize>()
        };
        self.starts.len() == self.lines * width + 1
            && (1..=self.lines).all(ends_line)
            && (self.trimmings == 0 || self.trimmings == (0..width).map(trimmed_in).sum())
    }

    #[inline(always)]
    fn written(&self, cell: usize) -> &'a [u8] {
        &self.text[self.starts[cell]..self.starts[cell + 1] - 1]
    }

    /// Without its quotes or, if it is the `last` of its line, a carriage return.
    #[inline(always)]
    fn get(&self, cell: usize, last: bool) -> &'a [u8] {
        let cell = self.written(cell);
        if self.trimmings == 0 {
            return cell;
        }
        match cell.strip_suffix(b"\r").filter(|_| last).unwrap_or(cell) {
            [b'"', bare @ .., b'"'] | bare => bare,
        }
    }
}

/// A bit for each byte that is one of `wanted`.
#[inline(always)]
fn places<const N: usize>(chunk: &[u8; 64], wanted: [u8; N]) -> u64 {
    let mut bits = 0;
    for (number, &sixteen) in chunk.as_chunks().0.iter().enumerate() {
        let found = wanted
            .iter()
            .fold(u8x16::splat(0), |found, &byte| found | u8x16::new(sixteen).simd_eq(u8x16::splat(byte)));
        bits |= u64::from(found.to_bitmask()) << (16 * number);
    }
    bits
}
