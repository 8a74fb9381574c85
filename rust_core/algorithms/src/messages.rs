//! JSON readings to columns of runs. A bad message is set aside at no cost to its neighbours.

mod meters;
mod reading;
mod records;
mod time;

use meters::Meters;
pub use reading::Reason;
use reading::{Reading, read};
pub use records::find_records;
pub use time::parse_time;

/// The store's time grid and what a message may hold. Times are microseconds since the epoch.
#[derive(Clone, Copy)]
pub struct Rules {
    /// The start of slot 0.
    pub phase: i64,
    pub minutes: u16,
    pub earliest: i64,
    pub latest: i64,
    pub most_kwh: f64,
    pub most_bytes: usize,
}

/// One run for each accepted message, in order of arrival.
#[derive(Default)]
pub struct Columns<T> {
    meters: Meters,
    pub meter: Vec<i32>,
    pub start: Vec<i64>,
    /// Where each run's values end.
    pub ends: Vec<i64>,
    pub values: Vec<T>,
    pub precedence: Vec<i64>,
    /// For each meter, the last limit given, or NaN.
    pub wraps_at: Vec<f64>,
    /// Each run's message, counted over all that the decoder was given.
    pub message: Vec<i64>,
}

impl<T> Columns<T> {
    /// Renumbers the meters in the store's order, and gives their IDs. Call it once, after the last message.
    ///
    /// Every later step goes through the IDs in that order, which is far quicker if they lie so in memory.
    pub fn sort_meters(&mut self) -> Vec<&str> {
        let order = self.meters.in_store_order();
        let mut ranks = vec![0; order.len()];
        for (rank, &number) in order.iter().enumerate() {
            ranks[number] = rank as i32;
        }
        self.meter.iter_mut().for_each(|number| *number = ranks[*number as usize]);
        self.wraps_at = order.iter().map(|&number| self.wraps_at[number]).collect();
        order.iter().map(|&number| self.meters.id(number)).collect()
    }

    /// About the bytes that the columns take.
    pub fn size(&self) -> usize {
        36 * self.meter.len() + size_of_val(self.values.as_slice())
    }

    fn push(&mut self, reading: &Reading, values: impl Iterator<Item = T>, received: i64, message: i64) {
        let place = self.meters.number(&reading.meter);
        self.wraps_at.resize(self.meters.count(), f64::NAN);
        if let Some(limit) = reading.wraps_at {
            self.wraps_at[place as usize] = limit;
        }
        self.meter.push(place);
        self.start.push(reading.slot);
        self.values.extend(values);
        self.ends.push(self.values.len() as i64);
        self.precedence.push(reading.updated_at.unwrap_or(received));
        self.message.push(message);
    }
}

/// Gathers messages until they are committed together.
#[derive(Default)]
pub struct Decoder {
    pub kwh: Columns<f32>,
    pub registers: Columns<f64>,
    seen: i64,
    /// Its buffers serve every message.
    reading: Reading,
}

impl Decoder {
    /// All that was gathered, leaving the decoder empty.
    pub fn take(&mut self) -> Self {
        let mut next = Self::default();
        next.kwh.meters = Meters::sized_like(&self.kwh.meters);
        std::mem::replace(self, next)
    }

    /// Takes a message, or gives the reason for rejecting it.
    ///
    /// The rule for meter IDs is the store's. `normal_id` applies it to any ID that is not plain, and gives
    /// None to refuse one. If it fails, the decoder is as it was before the call.
    pub fn add<E>(
        &mut self,
        message: &[u8],
        received: i64,
        rules: &Rules,
        normal_id: impl FnOnce(&str) -> Result<Option<String>, E>,
    ) -> Result<Option<Reason>, E> {
        let reading = &mut self.reading;
        let mut rejection = read(message, rules, reading).err();
        if rejection.is_none() && !is_plain(&reading.meter) {
            match normal_id(&reading.meter)? {
                Some(id) => reading.meter = id,
                None => rejection = Some(Reason::BadMeter),
            }
        }
        let values = reading.values.iter().copied();
        match rejection {
            None if reading.registers => self.registers.push(reading, values, received, self.seen),
            None => self.kwh.push(reading, values.map(|value| value as f32), received, self.seen),
            Some(_) => {}
        }
        self.seen += 1;
        Ok(rejection)
    }
}

/// Short, and of visible ASCII alone: there is nothing in it to normalise or to refuse.
fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}
