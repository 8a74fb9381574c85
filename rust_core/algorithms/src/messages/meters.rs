//! Numbers for the meter IDs of a batch of messages.

use foldhash::HashMap;

use crate::buckets::bucket;

const SHORT_BYTES: usize = 22;

/// A short ID is held in place, which spares an allocation for each meter and a cache miss for each message.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Short([u8; SHORT_BYTES], u8),
    Long(Box<str>),
}

impl Key {
    fn of(id: &str) -> Self {
        let mut bytes = [0; SHORT_BYTES];
        match bytes.get_mut(..id.len()) {
            Some(start) => start.copy_from_slice(id.as_bytes()),
            None => return Self::Long(id.into()),
        }
        Self::Short(bytes, id.len() as u8)
    }
}

#[derive(Default)]
pub struct Meters {
    numbers: HashMap<Key, i32>,
    /// All the IDs, one after the other, and where each ends.
    text: String,
    ends: Vec<usize>,
}

impl Meters {
    /// With room for as many IDs as `other` has, since the same meters tend to report again.
    pub fn sized_like(other: &Self) -> Self {
        let mut meters = Self::default();
        meters.numbers.reserve(other.count());
        meters
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// IDs are numbered from 0 as they are first seen.
    pub fn number(&mut self, id: &str) -> i32 {
        *self.numbers.entry(Key::of(id)).or_insert_with(|| {
            self.text.push_str(id);
            self.ends.push(self.text.len());
            self.ends.len() as i32 - 1
        })
    }

    pub fn id(&self, number: usize) -> &str {
        &self.text[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]]
    }

    /// The numbers, by bucket and then by ID.
    pub fn in_store_order(&self) -> Vec<usize> {
        let mut keys: Vec<_> =
            (0..self.count()).map(|number| (bucket(self.id(number)) as u64) << 32 | number as u64).collect();
        keys.sort_unstable();
        for same in keys.chunk_by_mut(|one, other| one >> 32 == other >> 32) {
            same.sort_unstable_by_key(|&key| self.id(key as u32 as usize));
        }
        keys.into_iter().map(|key| key as u32 as usize).collect()
    }
}
