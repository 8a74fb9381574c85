//! A stable sort of integer keys in linear time.

use crate::{Error, Result, require};

/// Writes to `order` the places of `keys` from the lowest key to the highest, and of equal keys as they came.
///
/// It is a radix sort, from the lowest digit up. A digit has about as many values as there are keys, so keys
/// that lie close together, as meters' numbers do, take one pass.
pub fn stable_order<Key: Copy + Ord + Into<i64>>(keys: &[Key], order: &mut [i64]) -> Result<()> {
    require(keys.len() == order.len() && keys.len() < 1 << 32, Error::Shape, "there must be a place a key")?;
    let Some(&first) = keys.first() else { return Ok(()) };
    let (low, high) = keys.iter().fold((first, first), |(low, high), &key| (low.min(key), high.max(key)));
    let bits = (high.into().abs_diff(low.into()) | 1).ilog2() + 1;
    let passes = bits.div_ceil((keys.len().ilog2() + 2).clamp(8, 22));
    let width = bits.div_ceil(passes);
    let mut starts = vec![0_u32; 1 << width];
    for pass in 0..passes {
        let digit =
            |key: Key| (key.into().abs_diff(low.into()) >> (pass * width)) as usize & ((1 << width) - 1);
        keys.iter().for_each(|&key| starts[digit(key)] += 1);
        let mut total = 0;
        starts.iter_mut().for_each(|start| (*start, total) = (total, total + *start));
        let before = (pass > 0).then(|| order.to_vec());
        for place in 0..keys.len() {
            let row = before.as_ref().map_or(place, |before| before[place] as usize);
            let start = &mut starts[digit(keys[row])];
            order[*start as usize] = row as i64;
            *start += 1;
        }
        starts.fill(0);
    }
    Ok(())
}
