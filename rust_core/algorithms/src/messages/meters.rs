//! Numbers for the meter IDs in messages.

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
    /// Each ID's bucket and number, in the store's order. The newest IDs may be missing.
    order: Vec<(i32, i32)>,
}

impl Meters {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// About the bytes that the IDs take.
    pub fn size(&self) -> usize {
        64 * self.count() + self.text.len()
    }

    /// IDs are numbered from 0 as they are first seen.
    pub fn number(&mut self, id: &str) -> i32 {
        *self.numbers.entry(Key::of(id)).or_insert_with(|| {
            self.text.push_str(id);
            self.ends.push(self.text.len());
            self.ends.len() as i32 - 1
        })
    }

    pub fn id(&self, number: i32) -> &str {
        let number = number as usize;
        &self.text[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]]
    }

    /// The distinct ones among `numbers`, by bucket and then by ID. Each of `numbers` becomes its place there.
    pub fn rank(&mut self, numbers: &mut [i32]) -> Vec<i32> {
        if numbers.is_empty() {
            return Vec::new();
        }
        self.sort();
        let mut places = vec![-1; self.count()];
        numbers.iter().for_each(|&number| places[number as usize] = 0);
        let known = self.order.iter().map(|&(_, number)| number);
        let distinct: Vec<_> = known.filter(|&number| places[number as usize] == 0).collect();
        for (place, &number) in distinct.iter().enumerate() {
            places[number as usize] = place as i32;
        }
        numbers.iter_mut().for_each(|number| *number = places[*number as usize]);
        distinct
    }

    fn sort(&mut self) {
        let new = self.order.len() as i32..self.count() as i32;
        if new.is_empty() {
            return;
        }
        let mut order = std::mem::take(&mut self.order);
        order.extend(new.map(|number| (bucket(self.id(number)), number)));
        // A stable sort makes use of the part that is in order already.
        order.sort_by(|one, other| one.0.cmp(&other.0).then_with(|| self.id(one.1).cmp(self.id(other.1))));
        self.order = order;
    }
}
