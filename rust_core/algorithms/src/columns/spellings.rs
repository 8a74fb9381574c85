//! Numbers and ISO 8601 times in their plainest spellings. Any other gives `None`.

use std::str::FromStr;

const TENS: [i64; 19] = {
    let (mut tens, mut power) = ([1; 19], 1);
    while power < tens.len() {
        tens[power] = 10 * tens[power - 1];
        power += 1;
    }
    tens
};

/// A number of at most 18 digits and no exponent.
struct Decimal {
    negative: bool,
    digits: u64,
    /// How many of the digits follow the mark.
    decimals: usize,
}

impl Decimal {
    #[inline(always)]
    fn of(cell: &[u8], mark: u8) -> Option<Self> {
        let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
        if !(1..=18).contains(&unsigned.len()) {
            return None;
        }
        let (mut digits, mut decimals) = (0, 0);
        for (at, &byte) in unsigned.iter().enumerate() {
            if byte.is_ascii_digit() {
                digits = 10 * digits + u64::from(byte - b'0');
            } else if byte == mark && decimals == 0 && at + 1 < unsigned.len() {
                decimals = unsigned.len() - at - 1;
            } else {
                return None;
            }
        }
        Some(Self { negative: unsigned.len() < cell.len(), digits, decimals })
    }
}

#[inline(always)]
pub fn integer(cell: &[u8]) -> Option<i64> {
    let number = Decimal::of(cell, b'.').filter(|number| number.decimals == 0)?;
    Some(if number.negative { -(number.digits as i64) } else { number.digits as i64 })
}

/// Where a float holds both the digits and the power of ten exactly, their quotient is correctly rounded.
#[inline(always)]
pub fn float32(cell: &[u8], mark: u8) -> Option<f32> {
    match Decimal::of(cell, mark) {
        Some(Decimal { negative, digits, decimals }) if digits <= 1 << 24 && decimals <= 10 => {
            let size = digits as u32 as f32 / TENS[decimals] as f32;
            Some(if negative { -size } else { size })
        }
        _ => long_float(cell, mark).filter(|value: &f32| value.is_finite()),
    }
}

#[inline(always)]
pub fn float64(cell: &[u8], mark: u8) -> Option<f64> {
    match Decimal::of(cell, mark) {
        Some(Decimal { negative, digits, decimals }) if digits <= 1 << 53 => {
            let size = digits as i64 as f64 / TENS[decimals] as f64;
            Some(if negative { -size } else { size })
        }
        _ => long_float(cell, mark).filter(|value: &f64| value.is_finite()),
    }
}

fn long_float<Float: FromStr>(cell: &[u8], mark: u8) -> Option<Float> {
    let mut buffer = [0; 40];
    let text = buffer.get_mut(..cell.len()).filter(|_| is_number(cell, mark))?;
    for (copy, &byte) in text.iter_mut().zip(cell) {
        *copy = if byte == mark { b'.' } else { byte };
    }
    str::from_utf8(text).ok()?.parse().ok()
}

/// Whether it is a number as JSON writes them, but for its decimal mark.
#[inline(always)]
pub fn is_number(cell: &[u8], mark: u8) -> bool {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned));
    let rest = rest.and_then(|rest| rest.strip_prefix(&[mark]).map_or(Some(rest), after_digits));
    let rest = match rest {
        Some([b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..]) => {
            after_digits(exponent)
        }
        _ => rest,
    };
    rest.is_some_and(<[u8]>::is_empty)
}

/// Ticks since 1970 of a time such as `2024-02-19 17:00` or `2024-02-19T17:00:00.000+01:00`.
#[inline(always)]
pub fn time(cell: &[u8], decimals: u32, zoned: bool) -> Option<i64> {
    let (first, rest) = cell.split_first_chunk()?;
    let (&second, mut rest) = rest.split_first_chunk::<8>()?;
    let second = u64::from_le_bytes(second);
    let second = if cell[10] == b' ' { second ^ (u64::from(b' ' ^ b'T') << 16) } else { second };
    let [century, _, year, _, _, month, _, _] = pairs(u64::from_le_bytes(*first), b"0000-00-")?;
    let [day, _, _, hour, _, _, minute, _] = pairs(second, b"00T00:00")?;
    let day = day_number(100 * century + year, month, day).filter(|_| (hour < 24) & (minute < 60))?;
    let mut seconds = 86400 * day + i64::from(3600 * hour + 60 * minute);
    let mut ticks = 0;
    if let [b':', s0, s1, after @ ..] = rest {
        seconds += i64::from(below(60, *s0, *s1)?);
        rest = after;
        if let [b'.', after @ ..] = rest {
            let count = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
            ticks = integer(&after[..count])? * TENS[(decimals as usize).checked_sub(count)?];
            rest = &after[count..];
        }
    }
    seconds -= match (zoned, rest) {
        (false, []) | (true, [b'Z']) => 0,
        (true, [b'+', offset @ ..]) => offset_seconds(offset)?,
        (true, [b'-', offset @ ..]) => -offset_seconds(offset)?,
        _ => return None,
    };
    Some(seconds * TENS[decimals as usize] + ticks)
}

/// For each of eight bytes, the number that it writes with the next, if they have digits where `form` has
/// zeros and are otherwise as it is.
#[inline(always)]
fn pairs(bytes: u64, form: &[u8; 8]) -> Option<[u32; 8]> {
    let digits = bytes ^ u64::from_le_bytes(*form);
    // Adding this sets the top bit of any byte that is too large.
    let room = u64::from_le_bytes(form.map(|byte| if byte == b'0' { 0x7f - 9 } else { 0x7f }));
    ((digits.wrapping_add(room) | digits) & 0x8080_8080_8080_8080 == 0)
        .then(|| (10 * digits + (digits >> 8)).to_le_bytes().map(u32::from))
}

fn offset_seconds(offset: &[u8]) -> Option<i64> {
    match *offset {
        [h0, h1] => Some(3600 * below(24, h0, h1)?),
        [h0, h1, m0, m1] | [h0, h1, b':', m0, m1] => {
            Some(3600 * below(24, h0, h1)? + 60 * below(60, m0, m1)?)
        }
        _ => None,
    }
    .map(i64::from)
}

/// The number that two digits write, if it is below `limit`.
#[inline(always)]
fn below(limit: u32, tens: u8, ones: u8) -> Option<u32> {
    let [tens, ones] = [tens, ones].map(|digit| u32::from(digit.wrapping_sub(b'0')));
    (ones < 10 && 10 * tens + ones < limit).then_some(10 * tens + ones)
}

/// Days since 1970, if there is such a date from then to 2099.
#[inline(always)]
fn day_number(year: u32, month: u32, day: u32) -> Option<i64> {
    /// The day on which each month begins. In these years every fourth is a leap year.
    static FIRSTS: [u16; 12 * 130 + 1] = {
        const LENGTHS: [u16; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        let (mut firsts, mut month) = ([0; 12 * 130 + 1], 0);
        while month + 1 < firsts.len() {
            firsts[month + 1] = firsts[month] + LENGTHS[month % 12] + (month % 48 == 25) as u16;
            month += 1;
        }
        firsts
    };
    let months =
        (12 * year.checked_sub(1970)? + month.checked_sub(1).filter(|&before| before < 12)?) as usize;
    let number = u32::from(*FIRSTS.get(months)?) + day.checked_sub(1)?;
    (number < u32::from(*FIRSTS.get(months + 1)?)).then_some(number.into())
}
