//! Each point's nearest medoids.

use std::array::from_fn;

use rayon::prelude::*;

use super::space::{LANES, Panel, Space, greater, lesser, vectorised};

/// A swap must save this share of the loss, so that rounding cannot make the search cycle.
const LEAST_SAVING: f64 = 1e-11;
/// A point's radius is the distance to its medoid of this rank.
const RANK: usize = 3;

/// Where there are too few medoids, the missing ones lie at the diameter.
#[derive(Clone, Copy, Default)]
pub struct Nearest {
    pub label: u32,
    pub distance: f32,
    pub second: f32,
    /// How far the point's list of near pairs reaches.
    pub radius: f32,
}

impl Nearest {
    /// What the point loses if its medoid leaves and none arrives.
    #[inline(always)]
    pub fn detour(&self, weight: f32) -> f64 {
        f64::from(weight) * (f64::from(self.second) - f64::from(self.distance))
    }
}

pub fn nearest(space: &impl Space, points: &[u32], medoids: &[u32]) -> Vec<Nearest> {
    let mut found = vec![Nearest::default(); points.len()];
    found.par_chunks_mut(LANES).zip(points.par_chunks(LANES)).with_min_len(8).for_each(|(found, points)| {
        let (mut least, mut labels, mut label) = ([[space.diameter(); LANES]; RANK], [0; LANES], 0);
        vectorised(
            #[inline(always)]
            || {
                Panel::new(space, points).measure(
                    space,
                    medoids,
                    #[inline(always)]
                    |_, distances| {
                        for lane in 0..LANES {
                            labels[lane] =
                                if distances[lane] < least[0][lane] { label } else { labels[lane] };
                            let mut distance = distances[lane];
                            for least in &mut least {
                                (least[lane], distance) =
                                    (lesser(least[lane], distance), greater(least[lane], distance));
                            }
                        }
                        label += 1;
                    },
                )
            },
        );
        for (lane, found) in found.iter_mut().enumerate() {
            let least: [f32; RANK] = from_fn(|rank| least[rank][lane]);
            *found = Nearest {
                label: labels[lane],
                distance: least[0],
                second: least[1],
                radius: least[RANK - 1],
            };
        }
    });
    found
}

pub fn loss(nearest: &[Nearest], weights: &[f32]) -> f64 {
    nearest.iter().zip(weights).map(|(near, &weight)| f64::from(weight) * f64::from(near.distance)).sum()
}

/// The least saving that is worth a swap.
pub fn tolerance(nearest: &[Nearest], weights: &[f32]) -> f64 {
    LEAST_SAVING * loss(nearest, weights)
}

/// What the points of each of `k` medoids would lose without it.
pub fn removal_costs(nearest: &[Nearest], weights: &[f32], k: usize) -> Vec<f64> {
    let mut costs = vec![0.0; k];
    nearest.iter().zip(weights).for_each(|(near, &weight)| costs[near.label as usize] += near.detour(weight));
    costs
}

/// The points that have weight. No others affect a swap.
pub fn weighted(weights: &[f32]) -> Vec<u32> {
    (0..weights.len() as u32).filter(|&point| weights[point as usize] > 0.0).collect()
}
