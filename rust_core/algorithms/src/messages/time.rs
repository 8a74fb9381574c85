//! Times in messages: a calendar date and a time of day with an offset, in any of ISO 8601's spellings.

use speedate::DateTime;

/// Microseconds since the epoch.
pub fn parse_time(text: &str) -> Option<i64> {
    rfc3339(text).or_else(|| rfc3339(&respelt(text)?))
}

fn rfc3339(text: &str) -> Option<i64> {
    let time = DateTime::parse_bytes_rfc3339(text.as_bytes()).ok()?;
    time.time.tz_offset.map(|_| time.timestamp_tz() * 1_000_000 + i64::from(time.time.microsecond))
}

/// Puts back what ISO 8601 lets a writer leave out: the separators, and minutes or seconds that are zero.
fn respelt(text: &str) -> Option<String> {
    let (date, rest) = text.split_once(['T', 't', ' '])?;
    let (clock, offset) = rest.split_at(rest.find(['Z', 'z', '+', '-', '\u{2212}'])?);
    let (clock, fraction) = clock.trim_end().split_once(['.', ',']).unwrap_or((clock.trim_end(), ""));
    let date = match date.len() {
        8 => format!("{}-{}-{}", date.get(..4)?, date.get(4..6)?, date.get(6..)?),
        _ => date.to_owned(),
    };
    let mut clock = with_colons(clock)?;
    if !fraction.is_empty() {
        // Digits past microseconds are dropped. A fraction of an hour or a minute gives no valid time.
        fraction.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
        clock = format!("{clock}.{fraction:.6}");
    }
    let (sign, amount) = offset.split_at(offset.chars().next()?.len_utf8());
    let amount = if amount.is_empty() { String::new() } else { with_colons(amount)? };
    Some(format!("{date}T{clock}{sign}{amount}"))
}

fn with_colons(clock: &str) -> Option<String> {
    Some(match clock.len() {
        _ if clock.contains(':') => clock.to_owned(),
        2 => format!("{clock}:00"),
        4 => format!("{}:{}", clock.get(..2)?, clock.get(2..)?),
        6 => format!("{}:{}:{}", clock.get(..2)?, clock.get(2..4)?, clock.get(4..)?),
        _ => return None,
    })
}
