//! JSON readings to columns of runs. A bad message is set aside at no cost to its neighbours.

mod meters;
mod reading;
mod records;
mod time;

pub use meters::Meters;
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
    pub meter: Vec<i32>,
    pub start: Vec<i64>,
    /// Where each run's values end.
    pub ends: Vec<i64>,
    pub values: Vec<T>,
    pub precedence: Vec<i64>,
    /// Each run that says where its register wraps, and that limit.
    limits: Vec<(usize, f64)>,
    /// Each run's message, counted over all of the batch.
    pub message: Vec<i64>,
}

/// The runs of one kind that are committed together.
pub struct Batch<T> {
    /// The decoder's numbers for the meters, in the store's order. `columns.meter` gives places in this list.
    pub meters: Vec<i32>,
    /// For each meter, the last limit given, or NaN.
    pub wraps_at: Vec<f64>,
    pub columns: Columns<T>,
}

impl<T: Default> Columns<T> {
    /// About the bytes that the columns take.
    pub fn size(&self) -> usize {
        36 * self.meter.len() + size_of_val(self.values.as_slice())
    }

    fn push(
        &mut self,
        meter: i32,
        reading: &Reading,
        values: impl Iterator<Item = T>,
        received: i64,
        message: i64,
    ) {
        self.limits.extend(reading.wraps_at.map(|limit| (self.meter.len(), limit)));
        self.meter.push(meter);
        self.start.push(reading.slot);
        self.values.extend(values);
        self.ends.push(self.values.len() as i64);
        self.precedence.push(reading.updated_at.unwrap_or(received));
        self.message.push(message);
    }

    fn take(&mut self, known: &mut Meters) -> Batch<T> {
        let mut columns = std::mem::take(self);
        let meters = known.rank(&mut columns.meter);
        let mut wraps_at = vec![f64::NAN; meters.len()];
        for &(run, limit) in &columns.limits {
            wraps_at[columns.meter[run] as usize] = limit;
        }
        Batch { meters, wraps_at, columns }
    }
}

/// Gathers messages until they are committed together.
#[derive(Default)]
pub struct Decoder {
    /// They outlast a batch, since the same meters report again.
    pub meters: Meters,
    pub kwh: Columns<f32>,
    pub registers: Columns<f64>,
    seen: i64,
    /// Its buffers serve every message.
    reading: Reading,
}

impl Decoder {
    /// The energies and the registers that were gathered since the last call.
    pub fn take(&mut self) -> (Batch<f32>, Batch<f64>) {
        self.seen = 0;
        (self.kwh.take(&mut self.meters), self.registers.take(&mut self.meters))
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
        if rejection.is_none() {
            let (meter, values) = (self.meters.number(&reading.meter), reading.values.iter().copied());
            if reading.registers {
                self.registers.push(meter, reading, values, received, self.seen);
            } else {
                self.kwh.push(meter, reading, values.map(|value| value as f32), received, self.seen);
            }
        }
        self.seen += 1;
        Ok(rejection)
    }
}

/// Short, and of visible ASCII alone: there is nothing in it to normalise or to refuse.
fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}
