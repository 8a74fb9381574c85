//! Where the values lie among the records of Kafka's batches, so that no record becomes a Python object.
//!
//! A record is its length, one byte of attributes, its time and its offset relative to the batch's, its key,
//! its value and its headers. Numbers are zigzag varints, and a key or value of length -1 is absent.

use std::ops::Range;

/// One entry for each record, but for `counts`.
#[derive(Default)]
pub struct Records {
    pub starts: Vec<i64>,
    pub stops: Vec<i64>,
    pub offset_deltas: Vec<i64>,
    /// How many records of each batch were read before its end, or before a malformed one.
    pub counts: Vec<i64>,
}

/// `data` holds the records of several batches without their headers, and each batch's stop at one of `ends`.
pub fn find_records(data: &[u8], ends: &[i64]) -> Records {
    let (mut found, mut start) = (Records::default(), 0);
    for &end in ends {
        let mut cursor = Cursor { data: data.get(..end as usize).unwrap_or_default(), at: start };
        let before = found.starts.len();
        while let Some((offset_delta, value)) = cursor.record() {
            found.starts.push(value.start as i64);
            found.stops.push(value.end as i64);
            found.offset_deltas.push(offset_delta);
        }
        found.counts.push((found.starts.len() - before) as i64);
        start = end as usize;
    }
    found
}

struct Cursor<'a> {
    data: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn record(&mut self) -> Option<(i64, Range<usize>)> {
        let record = self.field()?;
        let mut fields = Cursor { data: &self.data[..record.end], at: record.start + 1 };
        let (_time, offset_delta, _key) = (fields.varint()?, fields.varint()?, fields.field()?);
        Some((offset_delta, fields.field()?))
    }

    /// Bytes that follow their length.
    fn field(&mut self) -> Option<Range<usize>> {
        let length = self.varint()?.max(0) as usize;
        let start = self.at;
        self.at = start.checked_add(length).filter(|&stop| stop <= self.data.len())?;
        Some(start..self.at)
    }

    fn varint(&mut self) -> Option<i64> {
        let mut zigzag = 0u64;
        for shift in (0..64).step_by(7) {
            let byte = *self.data.get(self.at)?;
            self.at += 1;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        None
    }
}
