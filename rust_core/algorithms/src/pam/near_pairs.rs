//! The part of the distance matrix that matters when clusters are many and small.
//!
//! A candidate affects only the points that are nearer to it than to their second medoid. So each point lists
//! its neighbours out to its sixth nearest medoid of a first draw, and a swap is then judged in a few dozen
//! steps whatever the number of features. Only a point whose second medoid lies beyond its list needs more.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::euclidean::{Euclidean, PANEL, squares_of};
use super::{Assignment, Nearest, Space, neighbourhood};

const RANK: usize = 6;
/// Widens a squared radius, so that rounding loses no pair.
const ROUNDING: f32 = 1.0 + 1e-6;
/// The most pairs that are expected. With many features a stored distance saves more, and twice as many pay.
const MOST_PAIRS: usize = 1 << 20;
const MANY_FEATURES: usize = 48;
/// Copies of one point could otherwise fill the lists without end.
const MOST_TIMES_EXPECTED: usize = 16;

/// Another point or a medoid's label, and the distance to it.
pub type Pair = (u32, f32);

pub struct NearPairs<'a> {
    space: &'a Euclidean,
    pub radii: Vec<f32>,
    /// The points within each point's radius, nearest first.
    pub near: Vec<Vec<Pair>>,
    /// For each point, the points that list it.
    pub reached: Vec<Vec<Pair>>,
}

impl<'a> NearPairs<'a> {
    /// Whether the lists of `n` points in `k` clusters would be short.
    pub fn pay(n: usize, k: usize, dimensions: usize) -> bool {
        k >= 8 * RANK && n * (RANK * n / k) <= MOST_PAIRS * if dimensions < MANY_FEATURES { 1 } else { 2 }
    }

    /// None if the lists turn out to be long after all.
    pub fn new(space: &'a Euclidean, drawn: &Assignment) -> Option<Self> {
        let (n, k) = (drawn.weights.len(), drawn.medoids.len());
        let medoids = space.transposed(&drawn.medoids);
        let radius = |distances: &mut Vec<f64>, point| {
            space.distances_to(point, &medoids, distances);
            // Floats that are not negative sort as their bits do.
            *distances.select_nth_unstable_by_key(RANK - 1, |distance| distance.to_bits()).1 as f32
        };
        let radii: Vec<f32> = (0..n).into_par_iter().map_init(|| vec![0.0; k], radius).collect();
        let mut limits = vec![[0.0; PANEL]; n.div_ceil(PANEL)];
        limits.as_flattened_mut().iter_mut().zip(&radii).for_each(|(limit, r)| *limit = r * r * ROUNDING);
        let most = MOST_TIMES_EXPECTED * PANEL * (RANK * n / k);
        let panels = (0..limits.len()).into_par_iter().with_max_len(1);
        let found = panels.map(|panel| space.arch.dispatch(Pairs { space, limits: &limits, panel, n, most }));
        let found: Vec<Vec<(u32, Pair)>> = found.collect::<Option<_>>()?;

        let both_ways = |each: &mut dyn FnMut(u32, u32, f32)| {
            for &(one, (other, distance)) in found.iter().flatten() {
                if distance < radii[one as usize] {
                    each(one, other, distance);
                }
                if distance < radii[other as usize] && one != other {
                    each(other, one, distance);
                }
            }
        };
        let mut counts = vec![[0; 2]; n];
        both_ways(&mut |point, other, _| {
            counts[point as usize][0] += 1;
            counts[other as usize][1] += 1;
        });
        let [mut near, mut reached]: [Vec<Vec<Pair>>; 2] =
            [0, 1].map(|side| counts.iter().map(|count| Vec::with_capacity(count[side])).collect());
        both_ways(&mut |point, other, distance| {
            near[point as usize].push((other, distance));
            reached[other as usize].push((point, distance));
        });
        near.par_iter_mut().for_each(|pairs| pairs.sort_unstable_by_key(|pair| pair.1.to_bits()));
        Some(Self { space, radii, near, reached })
    }
}

impl Space for NearPairs<'_> {
    fn distances_from(&self, point: usize, distances: &mut [f64]) {
        self.space.distances_from(point, distances);
    }

    fn nearest(&self, points: &[usize], medoids: &[usize]) -> Vec<Nearest> {
        self.space.nearest(points, medoids)
    }

    fn relax(&self, assignment: &Assignment) -> Option<Vec<usize>> {
        Some(neighbourhood::improve(self, assignment.weights, &assignment.medoids))
    }

    fn screen(&self, assignment: &Assignment, candidates: &[usize]) -> Vec<f64> {
        let Assignment { weights, medoids, nearest, .. } = assignment;
        let is_listed = |point: usize| nearest[point].second_distance <= f64::from(self.radii[point]);
        let listed: Vec<bool> = (0..nearest.len()).map(is_listed).collect();
        let unlisted: Vec<usize> = (0..nearest.len()).filter(|&point| !listed[point]).collect();
        if 4 * unlisted.len() > nearest.len() {
            return self.space.screen(assignment, candidates);
        }
        let panels = self.space.transposed(&unlisted);
        let mut removal = vec![0.0; medoids.len()];
        for (near, weight) in nearest.iter().zip(*weights) {
            removal[near.label as usize] += weight * (near.second_distance - near.distance);
        }
        let best_change = |(losses, distances): &mut (Vec<f64>, Vec<f64>), &candidate: &usize| {
            losses.copy_from_slice(&removal);
            self.space.distances_to(candidate, &panels, distances);
            let stored = self.reached[candidate].iter().map(|&(point, apart)| (point as usize, apart.into()));
            let computed = unlisted.iter().copied().zip(distances.iter().copied());
            let mut gain = 0.0;
            stored.filter(|&(point, _)| listed[point]).chain(computed).for_each(|(point, distance)| {
                let near = nearest[point];
                if distance < near.second_distance {
                    let kept = distance.max(near.distance);
                    gain += weights[point] * (kept - distance);
                    losses[near.label as usize] -= weights[point] * (near.second_distance - kept);
                }
            });
            losses.iter().fold(f64::INFINITY, |least, &loss| if loss < least { loss } else { least }) - gain
        };
        let buffers = || (removal.clone(), vec![0.0; unlisted.len()]);
        candidates.par_iter().with_min_len(128).map_init(buffers, best_change).collect()
    }
}

/// From each point of one panel, itself and the later points where either lies within the other's limit.
struct Pairs<'a> {
    space: &'a Euclidean,
    /// Squared radii.
    limits: &'a [[f32; PANEL]],
    panel: usize,
    n: usize,
    most: usize,
}

impl WithSimd for Pairs<'_> {
    type Output = Option<Vec<(u32, Pair)>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (first, mut pairs) = (self.panel * PANEL, Vec::new());
        // A panel stays in the cache for all the points, and two at once keep the multipliers busy.
        for (index, limits) in self.limits.iter().enumerate().skip(self.panel) {
            for left in (first..self.n.min(first + PANEL)).step_by(2) {
                let from = [self.space.row(left), self.space.row((left + 1).min(self.n - 1))];
                for (point, found) in (left..).zip(&squares_of(simd, self.space.panel(index), from)) {
                    let (own, mut within) = (self.limits[self.panel][point - first], 0u32);
                    for (lane, (&square, &limit)) in found.iter().zip(limits).enumerate() {
                        within |= u32::from((square < own) | (square < limit)) << lane;
                    }
                    while within != 0 {
                        let lane = within.trailing_zeros() as usize;
                        within &= within - 1;
                        if (point..self.n).contains(&(index * PANEL + lane)) {
                            pairs.push((point as u32, ((index * PANEL + lane) as u32, found[lane].sqrt())));
                        }
                    }
                }
            }
            if pairs.len() > self.most {
                return None;
            }
        }
        Some(pairs)
    }
}
