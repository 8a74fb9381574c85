//! A head start for many small clusters: the eager swap search on lists of near pairs.
//!
//! A candidate affects only the points that are nearer to it than to their second medoid. So each point lists
//! its neighbours out to its sixth nearest starting medoid, and counts anything farther as lying at that
//! radius. A swap then costs a few dozen steps whatever the number of features. The exact search finishes.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::euclidean::{Euclidean, PANEL, squares, squares_of};

const RANK: usize = 6;
/// Limits on the lists, which copies of one point could otherwise fill without end.
const MOST_PAIRS: usize = 1 << 20;
const MOST_TIMES_EXPECTED: usize = 8;
const MOST_SWEEPS: usize = 20;
/// The label of the stand-in medoid at a point's radius.
const FAR: u32 = u32::MAX;

/// Another point or a medoid's label, and the distance to it.
type Pair = (u32, f32);

/// Better medoids than `start`, if the lists would be short.
pub fn improve(space: &Euclidean, weights: &[f64], start: &[usize]) -> Option<Vec<usize>> {
    let (n, k) = (weights.len(), start.len());
    let expected = RANK * n / k;
    if k < 8 * RANK || n * expected > MOST_PAIRS {
        return None;
    }
    let (medoids, most) = (space.transposed(start), MOST_TIMES_EXPECTED * expected);
    let points: Vec<usize> = (0..n).collect();
    let lists = points.par_chunks(PANEL).flat_map_iter(|points| {
        space.arch.dispatch(Neighbours { space, medoids: &medoids, k, n, most, points })
    });
    let (radii, near): (Vec<f32>, Vec<Vec<Pair>>) = lists.unzip();
    let mut reached = vec![Vec::with_capacity(expected); n];
    for (point, pairs) in near.iter().enumerate() {
        pairs.iter().for_each(|&(other, distance)| reached[other as usize].push((point as u32, distance)));
    }
    let mut labels = vec![FAR; n];
    start.iter().zip(0..).for_each(|(&medoid, label)| labels[medoid] = label);
    let nearest = vec![[(FAR, 0.0); 2]; n];
    let (medoids, removal) = (start.to_vec(), vec![0.0; k]);
    let mut search = Search { weights, radii, near, labels, medoids, nearest, removal };
    (0..n).for_each(|point| search.assign(point));
    let mut changes = vec![0.0; k];
    let mut settled = 0;
    for candidate in (0..n).cycle().take(MOST_SWEEPS * n) {
        settled = if search.try_swap(candidate, &reached, &mut changes) { 0 } else { settled + 1 };
        if settled == n {
            break;
        }
    }
    Some(search.medoids)
}

struct Search<'a> {
    weights: &'a [f64],
    radii: Vec<f32>,
    /// Nearest first.
    near: Vec<Vec<Pair>>,
    /// A medoid's label, and `FAR` for any other point.
    labels: Vec<u32>,
    medoids: Vec<usize>,
    nearest: Vec<[Pair; 2]>,
    /// What each medoid's points would lose without it.
    removal: Vec<f32>,
}

impl Search<'_> {
    fn assign(&mut self, point: usize) {
        let mut best = [(FAR, self.radii[point]); 2];
        let labelled =
            self.near[point].iter().map(|&(other, distance)| (self.labels[other as usize], distance));
        best.iter_mut().zip(labelled.filter(|pair| pair.0 != FAR)).for_each(|(best, pair)| *best = pair);
        let before = std::mem::replace(&mut self.nearest[point], best);
        for ([first, second], sign) in [(before, -1.0), (best, 1.0)] {
            if let Some(loss) = self.removal.get_mut(first.0 as usize) {
                *loss += sign * self.weights[point] as f32 * (second.1 - first.1);
            }
        }
    }

    fn try_swap(&mut self, candidate: usize, reached: &[Vec<Pair>], changes: &mut [f32]) -> bool {
        if self.labels[candidate] != FAR {
            return false;
        }
        changes.copy_from_slice(&self.removal);
        let mut gain = 0.0;
        for &(point, distance) in &reached[candidate] {
            let ([first, second], weight) =
                (self.nearest[point as usize], self.weights[point as usize] as f32);
            gain += weight * (first.1 - distance).max(0.0);
            if let Some(change) = changes.get_mut(first.0 as usize) {
                *change -= weight * (second.1 - distance.max(first.1)).max(0.0);
            }
        }
        // The margin keeps rounding from passing for a gain.
        let bar = gain * (1.0 - 1e-4);
        if gain <= 0.0 || changes.iter().filter(|&&change| change < bar).count() == 0 {
            return false;
        }
        let label = (0..changes.len()).min_by(|&a, &b| changes[a].total_cmp(&changes[b])).unwrap_or(0);
        let leaving = std::mem::replace(&mut self.medoids[label], candidate);
        (self.labels[leaving], self.labels[candidate]) = (FAR, label as u32);
        for &(point, distance) in reached[leaving].iter().chain(&reached[candidate]) {
            if distance <= self.nearest[point as usize][1].1 {
                self.assign(point as usize);
            }
        }
        true
    }
}

/// Each point's radius, and the points within it.
struct Neighbours<'a> {
    space: &'a Euclidean,
    medoids: &'a [[f32; PANEL]],
    k: usize,
    n: usize,
    most: usize,
    points: &'a [usize],
}

impl WithSimd for Neighbours<'_> {
    type Output = Vec<(f32, Vec<Pair>)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (mut lists, mut to_medoids) = (Vec::new(), Vec::new());
        for &point in self.points {
            to_medoids.clear();
            for panel in self.medoids.chunks(self.space.dimensions) {
                to_medoids.extend(squares(simd, panel, self.space.row(point)).map(f32::to_bits));
            }
            // Floats that are not negative sort as their bits do.
            let limit = f32::from_bits(*to_medoids[..self.k].select_nth_unstable(RANK - 1).1);
            lists.push((limit, Vec::with_capacity(self.most / 4)));
        }
        // A panel stays in the cache for all the points, and two at once keep the multipliers busy.
        for index in 0..self.n.div_ceil(PANEL) {
            for (two, lists) in self.points.chunks(2).zip(lists.chunks_mut(2)) {
                let from = [self.space.row(two[0]), self.space.row(two[two.len() - 1])];
                for (found, (limit, pairs)) in
                    squares_of(simd, self.space.panel(index), from).iter().zip(lists)
                {
                    let mut within = 0u32;
                    for (lane, square) in found.iter().enumerate() {
                        within |= u32::from(square < limit) << lane;
                    }
                    while within != 0 {
                        let lane = within.trailing_zeros() as usize;
                        within &= within - 1;
                        if index * PANEL + lane < self.n && pairs.len() < self.most {
                            pairs.push(((index * PANEL + lane) as u32, found[lane].sqrt()));
                        }
                    }
                }
            }
        }
        for (limit, pairs) in &mut lists {
            *limit = limit.sqrt();
            pairs.sort_unstable_by_key(|pair| pair.1.to_bits());
        }
        lists
    }
}
