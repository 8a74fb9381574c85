//! One JSON reading, parsed and checked.

use jiter::{Jiter, JiterError, JiterErrorType, Peek};

use super::{Rules, parse_time};

/// Above this a float64 register no longer resolves a watt-hour.
const MOST_REGISTER: f64 = 1e12;

/// Why a message was rejected. Python names them in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Empty,
    TooLarge,
    NotJson,
    WrongType,
    MissingField,
    BadMeter,
    BadTime,
    OffGrid,
    TooOld,
    Future,
    NotFinite,
    Absurd,
}

impl From<JiterError> for Reason {
    fn from(error: JiterError) -> Self {
        match error.error_type {
            JiterErrorType::WrongType { .. } => Self::WrongType,
            JiterErrorType::JsonError(_) => Self::NotJson,
        }
    }
}

#[derive(Default)]
pub struct Reading {
    /// As it was written.
    pub meter: String,
    pub slot: i64,
    /// NaN is a gap.
    pub values: Vec<f64>,
    pub registers: bool,
    pub updated_at: Option<i64>,
    pub wraps_at: Option<f64>,
}

pub fn read(message: &[u8], rules: &Rules, reading: &mut Reading) -> Result<(), Reason> {
    let message = message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message);
    check(!message.trim_ascii().is_empty(), Reason::Empty)?;
    check(message.len() <= rules.most_bytes, Reason::TooLarge)?;
    let start = fields(message, rules, reading).map_err(|reason| {
        // Text such as `full` is first seen as a value of the wrong type.
        let mut json = Jiter::new(message).with_allow_inf_nan();
        if json.next_skip().and_then(|()| json.finish()).is_ok() { reason } else { Reason::NotJson }
    })?;

    let step = 60_000_000 * i64::from(rules.minutes);
    check(start >= rules.earliest, Reason::TooOld)?;
    let last = start + step * reading.values.iter().rposition(|value| !value.is_nan()).unwrap_or(0) as i64;
    check(last.max(reading.updated_at.unwrap_or(last)) <= rules.latest, Reason::Future)?;
    check((start - rules.phase) % step == 0, Reason::OffGrid)?;
    reading.slot = (start - rules.phase) / step;
    let most = if reading.registers { MOST_REGISTER } else { rules.most_kwh };
    check(!reading.values.iter().any(|value| value.abs() > most), Reason::Absurd)?;
    check(reading.wraps_at.is_none_or(|limit| limit > 0.0), Reason::Absurd)
}

/// Fills `reading`, and returns its timestamp.
fn fields(message: &[u8], rules: &Rules, reading: &mut Reading) -> Result<i64, Reason> {
    let mut json = Jiter::new(message).with_allow_inf_nan();
    let (mut named, mut start, mut series) = (false, None, 0);
    (reading.updated_at, reading.wraps_at) = (None, None);
    let mut key = json.next_object_bytes()?;
    while let Some(name) = key {
        match name {
            b"meter_id" => {
                named = true;
                json.next_str()?.clone_into(&mut reading.meter);
            }
            b"timestamp" => start = Some(time(&mut json)?),
            b"kwh" | b"register" => {
                series += 1;
                reading.registers = name == b"register";
                values(&mut json, &mut reading.values)?;
            }
            b"updated_at" => reading.updated_at = optional(&mut json, time)?,
            b"wraps_at" => reading.wraps_at = optional(&mut json, number)?,
            b"minutes" => {
                let minutes = optional(&mut json, number)?;
                check(minutes.is_none_or(|given| given == f64::from(rules.minutes)), Reason::OffGrid)?;
            }
            _ => json.next_skip()?,
        }
        key = json.next_key_bytes()?;
    }
    json.finish()?;
    start.filter(|_| named && series == 1 && !reading.values.is_empty()).ok_or(Reason::MissingField)
}

fn values(json: &mut Jiter, values: &mut Vec<f64>) -> Result<(), Reason> {
    values.clear();
    if json.peek()? != Peek::Array {
        values.push(optional(json, number)?.unwrap_or(f64::NAN));
        return Ok(());
    }
    let mut next = json.known_array()?;
    while next.is_some() {
        values.push(optional(json, number)?.unwrap_or(f64::NAN));
        next = json.array_step()?;
    }
    Ok(())
}

fn optional<T>(json: &mut Jiter, parse: fn(&mut Jiter) -> Result<T, Reason>) -> Result<Option<T>, Reason> {
    if json.peek()? == Peek::Null { Ok(json.known_null().map(|()| None)?) } else { parse(json).map(Some) }
}

fn number(json: &mut Jiter) -> Result<f64, Reason> {
    Some(json.next_float()?).filter(|value| value.is_finite()).ok_or(Reason::NotFinite)
}

fn time(json: &mut Jiter) -> Result<i64, Reason> {
    parse_time(json.next_str()?).ok_or(Reason::BadTime)
}

fn check(holds: bool, reason: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(reason) }
}
