//! The pages of a Parquet column, as the store writes them: with Zstandard, plain or with a dictionary.
//!
//! A general reader spends most of its time on two levels for each value of a list. Here levels are read as
//! runs, and values that nobody wants are skipped. `None` means that a column is damaged or is written in
//! some other way, and the caller then leaves it to a general reader.

use std::borrow::Cow;
use std::ops::Range;

use zstd::bulk::Decompressor;

/// Eight packed numbers are read from a window of this many bytes.
const WINDOW: usize = 40;
const LARGEST_PAGE: usize = 1 << 28;
const WIDEST_INDEX: usize = 24;

// Parquet's numbers for kinds of page and for encodings.
const DATA_PAGE: i64 = 0;
const DICTIONARY_PAGE: i64 = 2;
const DATA_PAGE_V2: i64 = 3;
const PLAIN: i64 = 0;
const RLE: i64 = 3;
const RLE_DICTIONARY: i64 = 8;
/// Thrift writes a boolean as its field's type.
const FALSE: i64 = 2;

/// A number of fixed width.
pub trait Plain: Copy + Default {
    fn from_bytes(bytes: &[u8]) -> Self;
}

macro_rules! plain {
    ($($number:ty),*) => {$(
        impl Plain for $number {
            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().unwrap_or_default())
            }
        }
    )*};
}
plain!(i32, i64, f32);

struct Page<'a> {
    /// Repetition and definition levels, if they lie apart from `bytes`.
    levels: Option<[&'a [u8]; 2]>,
    bytes: Cow<'a, [u8]>,
    /// Where in `bytes` the values begin.
    first: usize,
    count: usize,
    indexed: bool,
}

impl Page<'_> {
    fn values(&self) -> &[u8] {
        &self.bytes[self.first..]
    }
}

pub struct Column<'a> {
    dictionary: Option<Page<'a>>,
    pages: Vec<Page<'a>>,
}

impl<'a> Column<'a> {
    /// Checks each page's checksum.
    pub fn new(mut rest: &'a [u8], zstd: &mut Decompressor) -> Option<Self> {
        let mut column = Self { dictionary: None, pages: Vec::new() };
        let length = |field: Option<i64>| usize::try_from(field?).ok().filter(|&size| size <= LARGEST_PAGE);
        while !rest.is_empty() {
            let mut own = Fields::default();
            let [_, kind, size, stored, checksum, ..] = thrift_struct(&mut rest, &mut own, 0)?;
            let (mut size, mut stored) = (length(size)?, rest.split_off(..length(stored)?)?);
            if checksum.is_some_and(|checksum| checksum as u32 != crc32fast::hash(stored)) {
                return None;
            }
            let (encoding, levels) = match kind? {
                DICTIONARY_PAGE if column.dictionary.is_none() => (own[2]?, None),
                DATA_PAGE if own[3..5] == [Some(RLE); 2] => (own[2]?, None),
                DATA_PAGE_V2 => {
                    let levels = [stored.split_off(..length(own[6])?)?, stored.split_off(..length(own[5])?)?];
                    size = size.checked_sub(levels[0].len() + levels[1].len())?;
                    (own[4]?, Some(levels))
                }
                _ => return None,
            };
            let bytes = match own[7] {
                Some(FALSE) => Cow::Borrowed(stored),
                _ => Cow::Owned(zstd.decompress(stored, size).ok()?),
            };
            (bytes.len() == size && matches!(encoding, PLAIN | RLE_DICTIONARY)).then_some(())?;
            let page = Page { levels, bytes, first: 0, count: length(own[1])?, indexed: encoding != PLAIN };
            if kind == Some(DICTIONARY_PAGE) {
                column.dictionary = Some(page);
            } else {
                column.pages.push(page);
            }
        }
        Some(column)
    }

    /// How many values it has.
    pub fn count(&self) -> usize {
        self.pages.iter().map(|page| page.count).sum()
    }

    /// For a column of lists, none of them null or empty: where each begins, and then where the last ends.
    ///
    /// This must come before `copy`, as it takes the levels off the pages.
    pub fn take_offsets(&mut self) -> Option<Vec<usize>> {
        let (mut offsets, mut at) = (Vec::new(), 0);
        for page in &mut self.pages {
            let mut rest = &page.bytes[..];
            let [repetition, definition] =
                page.levels.take().or_else(|| Some([with_length(&mut rest)?, with_length(&mut rest)?]))?;
            page.first = page.bytes.len() - rest.len();
            // A repetition level of 0 begins a list, and a definition level of 2 is a value that is there.
            stretches(repetition, 1, page.count, |stretch, count| {
                match stretch {
                    Stretch::Same(0) => offsets.extend(at..at + count),
                    Stretch::Same(_) => {}
                    Stretch::Packed(bits) => {
                        offsets.extend((0..count).filter(|i| bits[i / 8] >> (i % 8) & 1 == 0).map(|i| at + i))
                    }
                }
                at += count;
                Some(())
            })?;
            stretches(definition, 2, page.count, |stretch, count| match stretch {
                Stretch::Same(level) => (level == 2).then_some(()),
                Stretch::Packed(bits) => {
                    (0..count).all(|i| bits[i / 4] >> (i % 4 * 2) & 3 == 2).then_some(())
                }
            })?;
        }
        offsets.push(at);
        (offsets[0] == 0).then_some(offsets)
    }

    pub fn texts(&self) -> Option<Vec<&[u8]>> {
        let mut texts = Vec::new();
        for page in &self.pages {
            let mut rest = Some(page.values()).filter(|_| !page.indexed)?;
            for _ in 0..page.count {
                texts.push(with_length(&mut rest)?);
            }
        }
        Some(texts)
    }

    /// All values, if there are `count` of them.
    pub fn numbers<T: Plain>(&self, count: usize) -> Option<Vec<T>> {
        let mut numbers = (self.count() == count).then(|| vec![T::default(); count])?;
        self.copy(std::iter::once(0..count), &mut numbers)?;
        Some(numbers)
    }

    /// Writes the values at the `wanted` places, which must rise, one after another into `out`.
    pub fn copy<T: Plain>(
        &self,
        mut wanted: impl Iterator<Item = Range<usize>>,
        mut out: &mut [T],
    ) -> Option<()> {
        let size = size_of::<T>();
        let entries = self.dictionary.as_ref().map_or(&[][..], Page::values);
        let mut dictionary: Vec<T> = entries.chunks_exact(size).map(T::from_bytes).collect();
        let (mut next, mut at) = (wanted.next(), 0);
        // Has `read` fill in what is wanted of the next `count` values, given how many of them to skip.
        let mut pass = |count: usize, read: &dyn Fn(usize, &mut [T])| {
            while let Some(range) = next.as_mut().filter(|range| range.start < at + count) {
                let stop = range.end.min(at + count);
                read(range.start - at, out.split_off_mut(..stop - range.start)?);
                range.start = stop;
                if stop == range.end {
                    next = wanted.next();
                }
            }
            at += count;
            Some(())
        };
        for page in &self.pages {
            if !page.indexed {
                let bytes = Some(page.values()).filter(|bytes| bytes.len() == page.count * size)?;
                pass(page.count, &|skipped, out| {
                    let values = bytes[skipped * size..].chunks_exact(size);
                    out.iter_mut().zip(values).for_each(|(value, bytes)| *value = T::from_bytes(bytes));
                })?;
                continue;
            }
            let (width, indices) = page.values().split_first().map(|(&width, rest)| (width.into(), rest))?;
            (!entries.is_empty() && WIDEST_INDEX >= width).then_some(())?;
            dictionary.resize(dictionary.len().max(1 << width), T::default());
            let dictionary = &dictionary[..1 << width];
            stretches(indices, width, page.count, |stretch, count| match stretch {
                Stretch::Same(index) => {
                    let value = *dictionary.get(index)?;
                    pass(count, &|_, out| out.fill(value))
                }
                Stretch::Packed(bits) => {
                    let mut bits = Cow::Borrowed(bits);
                    if bits.len() < count * width / 8 + WINDOW {
                        bits.to_mut().resize(count * width / 8 + WINDOW, 0);
                    }
                    pass(count, &|skipped, out| look_up(&bits, width, dictionary, skipped, out))
                }
            })?;
        }
        next.is_none().then_some(())
    }
}

/// Fills `out` from the packed indices after the first `skipped`. `dictionary` has `1 << width` entries.
fn look_up<T: Copy>(bits: &[u8], width: usize, dictionary: &[T], skipped: usize, out: &mut [T]) {
    let Some(mask) = dictionary.len().checked_sub(1) else { return };
    let entry = |bytes: &[u8], shift: usize| {
        dictionary[u32::from_le_bytes(bytes.try_into().unwrap_or_default()) as usize >> shift & mask]
    };
    let one = |place: usize| entry(&bits[place * width / 8..][..4], place * width % 8);
    let (head, rest) = out.split_at_mut((skipped.next_multiple_of(8) - skipped).min(out.len()));
    let (groups, tail) = rest.as_chunks_mut::<8>();
    let (first, after) = (skipped.div_ceil(8), skipped + head.len() + 8 * groups.len());
    head.iter_mut().zip(skipped..).for_each(|(value, place)| *value = one(place));
    tail.iter_mut().zip(after..).for_each(|(value, place)| *value = one(place));
    // Eight indices fill whole bytes. A width that is known when compiling makes every shift a constant.
    let mut by_eights = {
        #[inline(always)]
        |width: usize| {
            for (group, values) in (first..).zip(&mut *groups) {
                let window = &bits[group * width..][..WINDOW];
                *values = std::array::from_fn(|i| entry(&window[i * width / 8 % 32..][..4], i * width % 8));
            }
        }
    };
    match width {
        10 => by_eights(10),
        11 => by_eights(11),
        12 => by_eights(12),
        13 => by_eights(13),
        14 => by_eights(14),
        _ => by_eights(width),
    }
}

enum Stretch<'a> {
    Same(usize),
    /// The bytes from the first packed number on.
    Packed(&'a [u8]),
}

/// Gives `each` the stretches of Parquet's hybrid of run lengths and bit packing, with their lengths.
fn stretches<'a>(
    mut bytes: &'a [u8],
    width: usize,
    mut left: usize,
    mut each: impl FnMut(Stretch<'a>, usize) -> Option<()>,
) -> Option<()> {
    while left > 0 {
        let header = u32::try_from(varint(&mut bytes)?).ok().filter(|&header| header > 1)? as usize;
        let (stretch, count) = if header & 1 == 1 {
            let packed = Stretch::Packed(bytes);
            bytes.split_off(..header / 2 * width)?;
            (packed, left.min(header / 2 * 8))
        } else {
            let value = bytes.split_off(..width.div_ceil(8))?;
            (Stretch::Same(value.iter().rev().fold(0, |all, &byte| all << 8 | usize::from(byte))), header / 2)
        };
        left = left.checked_sub(count)?;
        each(stretch, count)?;
    }
    bytes.is_empty().then_some(())
}

/// Takes bytes that follow their length off the front of `rest`.
fn with_length<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(i32::from_bytes(rest.split_off(..4)?)).ok()?;
    rest.split_off(..length)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Some(value);
        }
    }
    None
}

/// The integers of a Thrift struct, by their fields' numbers.
type Fields = [Option<i64>; 16];

/// Reads a struct in Thrift's compact protocol. `inner` gets the integers of the last struct directly in it.
fn thrift_struct(bytes: &mut &[u8], inner: &mut Fields, depth: usize) -> Option<Fields> {
    let (mut fields, mut number) = (Fields::default(), 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number += usize::from(byte >> 4);
        match (byte >> 4, byte & 15) {
            (0, 0) => return Some(fields),
            // Booleans, integers, bytes and structs.
            (1.., boolean @ (1 | 2)) => *fields.get_mut(number)? = Some(boolean.into()),
            (1.., 5 | 6) => {
                *fields.get_mut(number)? = varint(bytes).map(|n| (n >> 1) as i64 ^ -(n as i64 & 1))
            }
            (1.., 8) => {
                let length = usize::try_from(varint(bytes)?).ok()?;
                bytes.split_off(..length)?;
            }
            (1.., 12) if depth < 2 => *inner = thrift_struct(bytes, &mut Fields::default(), depth + 1)?,
            _ => return None,
        }
    }
}
