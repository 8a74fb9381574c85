//! Readings as integers of the same order. Their minimum and maximum are single instructions on every
//! processor, which those of floats are not.

/// Sorts after every reading.
pub const GAP: i32 = i32::MAX;

#[inline(always)]
pub fn key(reading: f32) -> i32 {
    if reading.is_nan() { GAP } else { mirror(reading.to_bits() as i32) }
}

/// The inverse of `key`. `GAP` gives NaN.
#[inline(always)]
pub fn value(key: i32) -> f32 {
    f32::from_bits(mirror(key) as u32)
}

/// Reverses the order of the negative numbers.
#[inline(always)]
fn mirror(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}
