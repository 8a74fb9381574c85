//! A panel of readings as CSV, a reading a line.

use crate::{Error, Matrix, Result, require};

/// Bytes in a time such as `2024-02-19T17:00:00Z`.
pub const TIME: usize = 20;
/// No `f32` is longer in its shortest form.
const NUMBER: usize = 24;
/// Meters repeat a few thousand values, so the text of each is remembered.
const REMEMBERED: usize = 1 << 13;

#[derive(Clone, Copy)]
struct Number {
    bits: u32,
    length: u8,
    text: [u8; NUMBER],
}

impl Number {
    fn of(value: f32) -> Self {
        let (mut buffer, mut text) = (zmij::Buffer::new(), [0; NUMBER]);
        let digits = buffer.format(value).as_bytes();
        text[..digits.len()].copy_from_slice(digits);
        text[digits.len()] = b'\n';
        Number { bits: value.to_bits(), length: digits.len() as u8 + 1, text }
    }
}

/// The room that `lines` needs for `slots` readings of each meter.
pub fn most_bytes(meters: &[&[u8]], slots: usize) -> usize {
    meters.iter().map(|meter| (meter.len() + TIME + 2 + NUMBER) * slots).sum()
}

/// Writes `meter,time,kwh` for each value that is not NaN, and returns the number of bytes.
///
/// `meters` are CSV fields, one for each row of `kwh`. `times` has `TIME` bytes for each column.
pub fn lines(meters: &[&[u8]], times: &[u8], kwh: Matrix<f32>, out: &mut [u8]) -> Result<usize> {
    let slots = times.len() / TIME;
    require(
        kwh.rows() == meters.len() && kwh.columns() == slots,
        Error::Shape,
        "labels do not fit the panel",
    )?;
    require(out.len() >= most_bytes(meters, slots), Error::Shape, "the output is too small")?;
    let mut known = vec![Number::of(0.0); REMEMBERED];
    let mut end = 0;
    for (row, meter) in meters.iter().enumerate() {
        for (time, &value) in times.chunks_exact(TIME).zip(kwh.row(row)) {
            if value.is_nan() {
                continue;
            }
            let number = &mut known[(value.to_bits().wrapping_mul(0x9E37_79B1) >> 19) as usize];
            if number.bits != value.to_bits() {
                *number = Number::of(value);
            }
            let (id, rest) = out[end..][..meter.len() + TIME + 2 + NUMBER].split_at_mut(meter.len());
            id.copy_from_slice(meter);
            (rest[0], rest[TIME + 1]) = (b',', b',');
            rest[1..=TIME].copy_from_slice(time);
            rest[TIME + 2..].copy_from_slice(&number.text);
            end += meter.len() + TIME + 2 + number.length as usize;
        }
    }
    Ok(end)
}
