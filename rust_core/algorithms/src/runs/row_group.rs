//! The runs of kWh in one row group of a segment, without those that are not wanted.

use std::cell::RefCell;
use std::ops::Range;

use zstd::bulk::Decompressor;

use super::pages::Column;

pub struct Wanted<'a> {
    /// For each hash bucket, whether its meters are wanted.
    pub buckets: &'a [bool],
    /// In microseconds, as is `step`, the length of a slot.
    pub times: Range<i64>,
    pub step: i64,
}

/// As `Runs`, with `start` in microseconds.
#[derive(Default)]
pub struct Decoded {
    /// The meters' IDs one after another, and where each ends.
    pub ids: String,
    pub id_ends: Vec<usize>,
    pub meter: Vec<i32>,
    pub start: Vec<i64>,
    pub offsets: Vec<i64>,
    pub precedence: Vec<i64>,
}

thread_local! {
    static ZSTD: RefCell<Decompressor<'static>> = RefCell::default();
}

/// `columns` holds the bytes of `meter_id`, `bucket`, `start`, `precedence` and `kwh`. `values` has room for
/// all of the group's readings, and the wanted ones are written to its beginning.
///
/// Returns `None` if the group is damaged or was written in some other way than the store's.
pub fn decode(columns: [&[u8]; 5], wanted: &Wanted, values: &mut [f32]) -> Option<Decoded> {
    let column = |index: usize| ZSTD.with_borrow_mut(|zstd| Column::new(columns[index], zstd));
    let (ids, mut kwh) = (column(0)?, column(4)?);
    let (ids, offsets) = (ids.texts()?, (kwh.count() == values.len()).then(|| kwh.take_offsets())??);
    let rows = (offsets.len() == ids.len() + 1 && wanted.step > 0).then_some(ids.len())?;
    let (bucket, start) = (column(1)?.numbers::<i32>(rows)?, column(2)?.numbers::<i64>(rows)?);
    let precedence = column(3)?.numbers::<i64>(rows)?;

    let mut runs = Decoded { offsets: vec![0], ..Decoded::default() };
    let (mut places, mut count, mut last) = (Vec::new(), 0, None);
    for row in 0..rows {
        if !*wanted.buckets.get(bucket[row] as usize)? {
            continue;
        }
        let length = (offsets[row + 1] - offsets[row]) as i64;
        let slots_before = |time: i64| {
            (start[row].saturating_sub(time).div_euclid(wanted.step).saturating_neg()).clamp(0, length)
        };
        let (first, stop) = (slots_before(wanted.times.start), slots_before(wanted.times.end));
        if first >= stop {
            continue;
        }
        // A meter's rows lie together, so the IDs are distinct as long as they rise.
        let meter = Some((bucket[row], ids[row]));
        if meter != last {
            last = (meter > last).then_some(meter)?;
            runs.ids.push_str(str::from_utf8(ids[row]).ok()?);
            runs.id_ends.push(runs.ids.len());
        }
        count += stop - first;
        places.push(offsets[row] + first as usize..offsets[row] + stop as usize);
        runs.meter.push(runs.id_ends.len() as i32 - 1);
        runs.start.push(start[row] + first * wanted.step);
        runs.offsets.push(count);
        runs.precedence.push(precedence[row]);
    }
    kwh.copy(places.into_iter(), values)?;
    Some(runs)
}
