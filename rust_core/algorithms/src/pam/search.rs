//! Which points are tried as medoids.
//!
//! All are if their lists of near pairs are short, as with many small clusters. Otherwise all are screened, and
//! only a shortlist gets lists. The first screenings judge by a sample of the points. The last judges by all,
//! and finds no swap that pays. No step depends on the number of threads.

use super::nearest::{Nearest, loss, nearest, tolerance};
use super::screening::screen;
use super::seeding::thin;
use super::space::{LANES, Panel, Space};
use super::swaps::settle;

/// The most pairs that are stored, for each point.
const PAIRS_PER_POINT: usize = 512;
/// All points get lists if a sample of this many expects at most this many pairs for each.
const PROBES: usize = 64;
const SHORT_LIST: usize = 400;
const SHORTLIST_PER_CLUSTER: usize = 16;
/// A rough screening judges by one point in this many, but by at least this many for each cluster.
const ROUGH_SHARE: usize = 16;
const ROUGH_PER_CLUSTER: usize = 24;
/// A rough screening that leads to a saving below this share of the loss is the last.
const SETTLED: f64 = 1e-3;

/// Swaps until no single swap lowers the loss. Returns the points' nearest medoids.
pub fn descend(space: &impl Space, weights: &[f32], medoids: &mut [u32]) -> Vec<Nearest> {
    let (n, k) = (weights.len(), medoids.len());
    let points: Vec<u32> = (0..n as u32).collect();
    let mut near = nearest(space, &points, medoids);
    let mut length = SHORTLIST_PER_CLUSTER * k;
    if n <= length || expected_pairs(space, &points, &near) <= SHORT_LIST {
        let finished = settle(space, weights, &near, medoids, &points, PAIRS_PER_POINT * n);
        near = nearest(space, &points, medoids);
        if finished.is_some() {
            return near;
        }
    }
    let mut rough = true;
    for round in 0.. {
        let sample = (n / ROUGH_SHARE).max(ROUGH_PER_CLUSTER * k);
        rough &= 2 * sample < n;
        let changes = match rough {
            true => screen(space, &thin(weights, sample, round), &near, k),
            false => screen(space, weights, &near, k),
        };
        let bar = if rough { f32::INFINITY } else { -tolerance(&near, weights) as f32 };
        let (ranked, hopeful) =
            (ranked(&changes, bar, &near, k), changes.iter().filter(|&&change| change < bar).count());
        if !rough && length == SHORTLIST_PER_CLUSTER * k {
            // Each swap that the shortlist misses would now cost a full screening.
            length *= 3;
        }
        let (before, mut tried) = (medoids.to_vec(), 0);
        while medoids == before && tried < if rough { 1 } else { hopeful } {
            let most = if length > 1 { PAIRS_PER_POINT * n } else { usize::MAX };
            match settle(space, weights, &near, medoids, &ranked[tried..n.min(tried + length)], most) {
                Some(()) => tried += length,
                None => length /= 2,
            }
        }
        if medoids == before && !rough {
            break;
        }
        let before = loss(&std::mem::replace(&mut near, nearest(space, &points, medoids)), weights);
        rough &= loss(&near, weights) < before * (1.0 - SETTLED);
    }
    near
}

/// About how many of all the `points` lie within one's radius.
fn expected_pairs(space: &impl Space, points: &[u32], nearest: &[Nearest]) -> usize {
    let probes: Vec<u32> =
        (0..PROBES).map(|probe| ((2 * probe + 1) * points.len() / (2 * PROBES)) as u32).collect();
    let mut pairs = 0;
    for panel in probes.chunks(LANES).map(|probes| Panel::new(space, probes)) {
        let radii = panel.points.map(|point| nearest[point as usize].radius);
        panel.measure(space, points, |_, distances| {
            pairs += distances.iter().zip(&radii).filter(|(distance, radius)| distance <= radius).count();
        });
    }
    pairs / PROBES
}

/// The points with a change below `bar`, then the others. In both parts the clusters take turns, best first.
fn ranked(changes: &[f32], bar: f32, nearest: &[Nearest], k: usize) -> Vec<u32> {
    let mut points: Vec<(f32, u32)> = changes.iter().copied().zip(0..).collect();
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut turns = vec![0u32; k];
    let key = |(change, point): (f32, u32)| {
        let turn = &mut turns[nearest[point as usize].label as usize];
        *turn += 1;
        u64::from(change >= bar) << 63 | u64::from(*turn) << 32 | u64::from(point)
    };
    let mut keys: Vec<u64> = points.into_iter().map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u32).collect()
}
