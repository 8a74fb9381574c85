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
///
/// Most IDs come in stretches that are in the store's order already, and repeat each other. Those need no
/// look-up: an ID is either the one that followed its predecessor before, or is past all others and so new.
pub fn union(ids: &[&str], expected: usize) -> Union {
    let mut seen = HashMap::new();
    let mut distinct: Vec<(i32, i32, usize)> = Vec::with_capacity(expected);
    let mut places = Vec::with_capacity(ids.len());
    let (mut next, mut highest) = (0, (-1, ""));
    for (at, &id) in ids.iter().enumerate() {
        if distinct.get(next).is_none_or(|&(.., first)| ids[first] != id) {
            let key = (bucket(id), id);
            next = distinct.len();
            if key > highest {
                highest = key;
            } else {
                seen.reserve(expected.saturating_sub(seen.len()));
                seen.extend(distinct[seen.len()..].iter().map(|&(_, number, first)| (ids[first], number)));
                next = *seen.entry(id).or_insert(next as i32) as usize;
            }
            if next == distinct.len() {
                distinct.push((key.0, next as i32, at));
            }
        }
        places.push(next as i32);
        next = if next + 1 == distinct.len() { 0 } else { next + 1 };
    }
    distinct.sort_unstable_by(|one, other| one.0.cmp(&other.0).then_with(|| ids[one.2].cmp(ids[other.2])));
    let mut ranks = vec![0; distinct.len()];
    for (rank, &(_, number, _)) in distinct.iter().enumerate() {
        ranks[number as usize] = rank as i32;
    }
    places.iter_mut().for_each(|place| *place = ranks[*place as usize]);
    Union { firsts: distinct.iter().map(|&(.., at)| at).collect(), places }
}
