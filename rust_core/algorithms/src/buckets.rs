//! Meter IDs in the store's order: by hash bucket, then by ID.

use foldhash::{HashMap, HashMapExt};

/// The low 16 bits of the CRC-32 of an ID in UTF-8. This is part of the store's format.
pub fn bucket(id: &str) -> i32 {
    (crc32fast::hash(id.as_bytes()) & 0xffff) as i32
}

pub struct Union {
    /// For each distinct ID, in the store's order: where it first stands among the given ones.
    pub firsts: Vec<usize>,
    /// For each given ID: its place in that order.
    pub places: Vec<i32>,
}

/// `expected` is about how many of `ids` are distinct.
pub fn union(ids: &[&str], expected: usize) -> Union {
    let mut seen = HashMap::with_capacity(expected);
    let mut distinct = Vec::with_capacity(expected);
    let mut places = Vec::with_capacity(ids.len());
    for (at, &id) in ids.iter().enumerate() {
        places.push(*seen.entry(id).or_insert_with(|| {
            let number = distinct.len() as i32;
            distinct.push((bucket(id), number, at));
            number
        }));
    }
    distinct.sort_unstable_by(|one, other| one.0.cmp(&other.0).then_with(|| ids[one.2].cmp(ids[other.2])));
    let mut ranks = vec![0; distinct.len()];
    for (rank, &(_, number, _)) in distinct.iter().enumerate() {
        ranks[number as usize] = rank as i32;
    }
    places.iter_mut().for_each(|place| *place = ranks[*place as usize]);
    Union { firsts: distinct.iter().map(|&(.., at)| at).collect(), places }
}
