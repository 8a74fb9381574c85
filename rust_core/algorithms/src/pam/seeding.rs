//! The first medoids: each is drawn with a chance in proportion to the loss that a point causes.

use rayon::prelude::*;

use super::{Assignment, Space};

/// SplitMix64, written out so that a seed keeps its meaning across versions of dependencies.
struct Random(u64);

impl Random {
    /// Uniform on [0, 1).
    fn share(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// Takes `start`, in its order, and draws the rest of the `k` medoids.
pub fn seed<'a>(
    space: &impl Space,
    weights: &'a [f64],
    k: usize,
    start: &[usize],
    seed: u64,
) -> Assignment<'a> {
    let mut random = Random(seed);
    let mut assignment = Assignment::new(weights);
    if start.len() == k {
        let points: Vec<usize> = (0..weights.len()).collect();
        assignment.nearest =
            points.par_chunks(256).flat_map_iter(|points| space.nearest(points, start)).collect();
        assignment.medoids = start.to_vec();
        start.iter().for_each(|&medoid| assignment.is_medoid[medoid] = true);
        return assignment;
    }
    let mut distances = vec![0.0; weights.len()];
    for label in 0..k {
        let point =
            start.get(label).copied().unwrap_or_else(|| draw(&assignment, random.share(), &mut distances));
        space.distances_from(point, &mut distances);
        assignment.add(point, &distances);
    }
    assignment
}

fn draw(assignment: &Assignment, share: f64, running: &mut [f64]) -> usize {
    let Assignment { weights, medoids, is_medoid, nearest } = assignment;
    let mut total = 0.0;
    for (point, sum) in running.iter_mut().enumerate() {
        if !is_medoid[point] {
            total += weights[point] * if medoids.is_empty() { 1.0 } else { nearest[point].distance };
        }
        *sum = total;
    }
    match running.partition_point(|&sum| sum <= share * total) {
        point if point < running.len() => point,
        // Only duplicates of medoids and weightless points are left.
        _ => is_medoid.iter().position(|taken| !taken).expect("k is at most the number of points"),
    }
}
