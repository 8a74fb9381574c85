//! A head start for many small clusters: the eager swap search on lists of near pairs alone.
//!
//! Anything beyond a point's list counts as lying at the list's radius. The exact search finishes.

use super::near_pairs::{NearPairs, Pair};

const MOST_SWEEPS: usize = 20;
/// The label of the stand-in medoid at a point's radius.
const FAR: u32 = u32::MAX;

/// Better medoids than `start`.
pub fn improve(pairs: &NearPairs, weights: &[f64], start: &[usize]) -> Vec<usize> {
    let (NearPairs { radii, near, reached, .. }, n, k) = (pairs, weights.len(), start.len());
    let mut labels = vec![FAR; n];
    start.iter().zip(0..).for_each(|(&medoid, label)| labels[medoid] = label);
    let nearest = vec![[(FAR, 0.0); 2]; n];
    let (medoids, removal) = (start.to_vec(), vec![0.0; k]);
    let mut search = Search { weights, radii, near, labels, medoids, nearest, removal };
    (0..n).for_each(|point| search.assign(point));
    let mut changes = vec![0.0; k];
    let mut settled = 0;
    for candidate in (0..n).cycle().take(MOST_SWEEPS * n) {
        settled = if search.try_swap(candidate, reached, &mut changes) { 0 } else { settled + 1 };
        if settled == n {
            break;
        }
    }
    search.medoids
}

struct Search<'a> {
    weights: &'a [f64],
    radii: &'a [f32],
    /// Nearest first.
    near: &'a [Vec<Pair>],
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
