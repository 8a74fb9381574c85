//! The best swap of many Euclidean candidates at once, in single precision.
//!
//! A vector's lanes are candidates, and points come a cluster at a time, so the sums stay in
//! registers. Coordinates are taken from the cluster's medoid, where |x|^2 - 2 x.c + |c|^2 cancels
//! little. A candidate affects a point only if it is nearer to the point's medoid than the point's
//! reach, the sum of its distances to its two medoids. Points come by falling reach, so the scan of a
//! far cluster ends early.

use std::cmp::Reverse;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Assignment;
use super::euclidean::Euclidean;

/// Points and vectors of candidates whose products fill the registers.
const POINTS: usize = 4;
const VECTORS: usize = 2;
/// Candidates in a task: a whole number of `VECTORS` on any processor.
const TASK: usize = 32;
/// Bounds on relative rounding: of the sums, and of a candidate's distance to itself, a root of noise.
const SUM_ROUNDING: f32 = 1e-5;
const ROOT_ROUNDING: f64 = 1e-3;

/// Points of one cluster. Unused places have no weight.
#[derive(Default)]
struct Group {
    reach: f32,
    /// The loss if this group and all later ones move to their second medoids.
    later_loss: f32,
    /// The same for this group alone.
    own_loss: f32,
    weight: [f32; POINTS],
    distance: [f32; POINTS],
    square: [f32; POINTS],
    second_square: [f32; POINTS],
    /// How much farther the second medoid is.
    detour: [f32; POINTS],
}

struct Cluster<'a> {
    medoid: &'a [f32],
    groups: Vec<Group>,
    /// -2 (point - medoid), for each group a dimension at a time.
    offsets: Vec<[f32; POINTS]>,
}

impl<'a> Cluster<'a> {
    fn new(space: &'a Euclidean, assignment: &Assignment, medoid: usize, mut members: Vec<usize>) -> Self {
        let Assignment { nearest, weights, .. } = assignment;
        let reach = |point: usize| (nearest[point].distance + nearest[point].second_distance) as f32;
        // Floats that are not negative sort as their bits do.
        members.sort_unstable_by_key(|&point| Reverse(reach(point).to_bits()));
        let mut later_loss = 0.0;
        let group = |points: &[usize]| {
            let mut group = Group { reach: reach(points[0]), ..Group::default() };
            for (place, &point) in points.iter().enumerate() {
                let near = nearest[point];
                group.weight[place] = weights[point] as f32;
                group.distance[place] = near.distance as f32;
                group.square[place] = (near.distance * near.distance) as f32;
                group.second_square[place] = (near.second_distance * near.second_distance) as f32;
                group.detour[place] = (near.second_distance - near.distance) as f32;
                group.own_loss += group.weight[place] * group.detour[place];
                later_loss += weights[point] * (near.second_distance - near.distance);
            }
            Group { later_loss: later_loss as f32, ..group }
        };
        let mut groups: Vec<Group> = members.chunks(POINTS).rev().map(group).collect();
        groups.reverse();
        let medoid = space.row(medoid);
        let mut offsets = space.transposed::<POINTS>(&members);
        for panel in offsets.chunks_mut(space.dimensions) {
            for (values, centre) in panel.iter_mut().zip(medoid) {
                *values = values.map(|value| 2.0 * (centre - value));
            }
        }
        Self { medoid, groups, offsets }
    }
}

pub fn screen(space: &Euclidean, assignment: &Assignment, candidates: &[usize]) -> Vec<f64> {
    let members = assignment.members();
    let clusters = assignment.medoids.par_iter().zip(members);
    let clusters: Vec<_> =
        clusters.map(|(&medoid, members)| Cluster::new(space, assignment, medoid, members)).collect();
    let mut changes = vec![0.0; candidates.len()];
    changes.par_chunks_mut(TASK).zip(candidates.par_chunks(TASK)).with_max_len(1).for_each(
        |(changes, candidates)| {
            let panel = space.transposed(candidates);
            let found =
                space.arch.dispatch(Scan { clusters: &clusters, panel: &panel, count: candidates.len() });
            for ((change, found), &candidate) in changes.iter_mut().zip(found).zip(candidates) {
                let distance = assignment.nearest[candidate].distance;
                // The copy of a medoid can do nothing that the medoid does not.
                if distance > 0.0 {
                    *change = f64::from(found) - ROOT_ROUNDING * assignment.weights[candidate] * distance;
                }
            }
        },
    );
    changes
}

struct Scan<'a> {
    clusters: &'a [Cluster<'a>],
    panel: &'a [[f32; TASK]],
    count: usize,
}

impl WithSimd for Scan<'_> {
    type Output = [f32; TASK];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f32; TASK] {
        let zero = [simd.splat_f32s(0.0); VECTORS];
        let parts = self.count.div_ceil(VECTORS * S::F32_LANES);
        let mut gains = vec![zero; parts];
        let mut least_losses = vec![[simd.splat_f32s(f32::INFINITY); VECTORS]; parts];
        let mut offsets = vec![zero; self.panel.len()];
        for cluster in self.clusters {
            for part in 0..parts {
                let mut squares = zero;
                for ((offset, lanes), &centre) in offsets.iter_mut().zip(self.panel).zip(cluster.medoid) {
                    let lanes = &S::as_simd_f32s(lanes).0[part * VECTORS..][..VECTORS];
                    for v in 0..VECTORS {
                        offset[v] = simd.sub_f32s(lanes[v], simd.splat_f32s(centre));
                        squares[v] = simd.mul_add_e_f32s(offset[v], offset[v], squares[v]);
                    }
                }
                let (gain, loss) = scan_cluster(simd, cluster, &offsets, squares);
                for v in 0..VECTORS {
                    gains[part][v] = simd.add_f32s(gains[part][v], gain[v]);
                    least_losses[part][v] = simd.min_f32s(least_losses[part][v], loss[v]);
                }
            }
        }
        let gains: &[f32] = pulp::bytemuck::cast_slice(gains.as_flattened());
        let losses: &[f32] = pulp::bytemuck::cast_slice(least_losses.as_flattened());
        let mut changes = [0.0; TASK];
        for ((change, gain), loss) in changes.iter_mut().zip(gains).zip(losses) {
            *change = loss - gain * (1.0 + SUM_ROUNDING);
        }
        changes
    }
}

type Lanes<S> = [<S as Simd>::f32s; VECTORS];

/// What the cluster's points gain from each candidate, and what they lose if it replaces their medoid.
#[inline(always)]
fn scan_cluster<S: Simd>(
    simd: S,
    cluster: &Cluster,
    offsets: &[Lanes<S>],
    squares: Lanes<S>,
) -> (Lanes<S>, Lanes<S>) {
    let zero = simd.splat_f32s(0.0);
    let closest = simd.reduce_min_f32s(simd.min_f32s(squares[0], squares[1])).sqrt();
    let (mut gain, mut loss) = ([zero; VECTORS], [zero; VECTORS]);
    let mut panels = cluster.offsets.as_slice();
    for group in &cluster.groups {
        if group.reach <= closest {
            for loss in &mut loss {
                *loss = simd.add_f32s(*loss, simd.splat_f32s(group.later_loss));
            }
            break;
        }
        let mut sums = [squares; POINTS];
        for (sums, &square) in sums.iter_mut().zip(&group.square) {
            for sum in sums {
                *sum = simd.add_f32s(*sum, simd.splat_f32s(square));
            }
        }
        let panel;
        (panel, panels) = panels.split_at(offsets.len());
        for (points, candidates) in panel.iter().zip(offsets) {
            for p in 0..POINTS {
                for v in 0..VECTORS {
                    sums[p][v] = simd.mul_add_e_f32s(simd.splat_f32s(points[p]), candidates[v], sums[p][v]);
                }
            }
        }
        let mut margin = simd.splat_f32s(f32::INFINITY);
        for (sums, &square) in sums.iter().zip(&group.second_square) {
            margin = simd
                .min_f32s(margin, simd.sub_f32s(simd.min_f32s(sums[0], sums[1]), simd.splat_f32s(square)));
        }
        // With many clusters, most groups are unaffected and need no roots.
        if simd.reduce_min_f32s(margin) >= 0.0 {
            for loss in &mut loss {
                *loss = simd.add_f32s(*loss, simd.splat_f32s(group.own_loss));
            }
            continue;
        }
        for (p, sums) in sums.iter().enumerate() {
            let weight = simd.splat_f32s(group.weight[p]);
            for v in 0..VECTORS {
                let distance = simd.sqrt_f32s(simd.abs_f32s(sums[v]));
                let extra = simd.sub_f32s(distance, simd.splat_f32s(group.distance[p]));
                gain[v] = simd.negate_mul_add_e_f32s(weight, simd.min_f32s(extra, zero), gain[v]);
                let detour = simd.min_f32s(simd.max_f32s(extra, zero), simd.splat_f32s(group.detour[p]));
                loss[v] = simd.mul_add_e_f32s(weight, detour, loss[v]);
            }
        }
    }
    (gain, loss)
}
