//! The part of the distance matrix that matters to swaps.
//!
//! A candidate affects only the points that are nearer to it than to their second medoid. So each point has a
//! radius a little beyond that, and each candidate lists the points whose radius it lies within.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::space::{Balls, LANES, Panel, Space, vectorised};

/// Products of points and panels that are worth a task of their own.
const TASK: usize = 4096;

/// A point or a medoid's label, and the distance to it.
pub type Pair = (u32, f32);

pub struct NearPairs {
    pub radii: Vec<f32>,
    /// One for each candidate.
    pub lists: Vec<Vec<Pair>>,
    panels: Vec<Panel>,
    pub count: AtomicUsize,
    most: usize,
}

impl NearPairs {
    /// Empty lists, with room for `most` pairs with `n` points.
    pub fn new(space: &impl Space, n: usize, candidates: &[u32], most: usize) -> Self {
        let panels =
            candidates.par_chunks(LANES).with_min_len(8).map(|points| Panel::new(space, points)).collect();
        Self {
            radii: vec![-1.0; n],
            lists: vec![Vec::new(); candidates.len()],
            panels,
            count: 0.into(),
            most,
        }
    }

    /// Gives `points` a larger radius, and appends their new pairs. None if there is no room for them.
    pub fn widen(
        &mut self,
        space: &impl Space,
        points: &[u32],
        radius: impl Fn(usize) -> f32 + Sync,
    ) -> Option<()> {
        let balls = Balls::new(space, points, &radius);
        let tasks = self
            .lists
            .par_chunks_mut(LANES)
            .zip(&self.panels)
            .with_min_len(TASK / points.len())
            .with_max_len(8);
        tasks.try_for_each_init(<[Vec<Pair>; LANES]>::default, |found, (lists, panel)| {
            vectorised(
                #[inline(always)]
                || {
                    balls.reaching(
                        space,
                        panel,
                        #[inline(always)]
                        |point, distances| {
                            let (inner, outer) = (self.radii[point], radius(point));
                            let mut lanes = 0u32;
                            for (lane, &distance) in distances.iter().enumerate() {
                                lanes |= u32::from((distance > inner) & (distance <= outer)) << lane;
                            }
                            while lanes != 0 {
                                let lane = lanes.trailing_zeros() as usize % LANES;
                                lanes &= lanes - 1;
                                found[lane].push((point as u32, distances[lane]));
                            }
                        },
                    )
                },
            );
            let mut added = 0;
            for (list, found) in lists.iter_mut().zip(found).filter(|(_, found)| !found.is_empty()) {
                added += found.len();
                list.reserve_exact(found.len());
                list.append(found);
            }
            (added == 0 || self.count.fetch_add(added, Relaxed) + added <= self.most).then_some(())
        })?;
        points.iter().for_each(|&point| self.radii[point as usize] = radius(point as usize));
        Some(())
    }
}
