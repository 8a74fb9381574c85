//! A head start for Euclidean points: k-medians, whose centres may lie anywhere.
//!
//! A round costs n k distances where a sweep of swaps costs n^2, so several draws can be relaxed and
//! compared for less than one sweep. Centres move by Weiszfeld's step.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::euclidean::{Euclidean, PANEL, squares};

/// Points in a task. It is fixed, so that sums add up in the same order on any number of threads.
const TASK: usize = 64 * PANEL;
/// This share of the mean distance is added to each, or a centre would stick to any point it touches.
const SOFTENING: f64 = 0.1;
const MOST_ROUNDS: usize = 30;
/// A round that saves less than this share of the loss is the last.
const SETTLED: f64 = 3e-4;

/// The distinct points that lie nearest to the centres which `medoids` relax to.
pub fn relax(space: &Euclidean, weights: &[f64], medoids: &[usize], loss: f64) -> Vec<usize> {
    let dimensions = space.dimensions;
    let softening = SOFTENING * loss / weights.iter().sum::<f64>();
    let mut centres: Vec<f32> = medoids.iter().flat_map(|&medoid| space.row(medoid)).copied().collect();
    let mut nearest = vec![(0, 0.0); weights.len()];
    let mut loss = f64::INFINITY;
    for _ in 0..MOST_ROUNDS {
        let tasks = nearest.par_chunks_mut(TASK).enumerate().map(|(task, nearest)| {
            space.arch.dispatch(Round {
                space,
                weights,
                centres: &centres,
                softening,
                first: task * TASK,
                nearest,
            })
        });
        let parts: Vec<Pulls> = tasks.collect();
        let before = std::mem::replace(&mut loss, parts.iter().map(|part| part.loss).sum());
        if loss >= before * (1.0 - SETTLED) {
            break;
        }
        for (index, centre) in centres.iter_mut().enumerate() {
            let weight: f64 = parts.iter().map(|part| part.weights[index / dimensions]).sum();
            if weight > 0.0 {
                *centre = (parts.iter().map(|part| part.sums[index]).sum::<f64>() / weight) as f32;
            }
        }
    }
    let mut closest = vec![(f32::INFINITY, None); medoids.len()];
    for (point, &(label, distance)) in nearest.iter().enumerate() {
        if distance < closest[label as usize].0 {
            closest[label as usize] = (distance, Some(point));
        }
    }
    closest.into_iter().filter_map(|(_, point)| point).collect()
}

/// For each centre, the weighted sum of its points and the sum of their weights.
struct Pulls {
    sums: Vec<f64>,
    weights: Vec<f64>,
    loss: f64,
}

struct Round<'a> {
    space: &'a Euclidean,
    weights: &'a [f64],
    centres: &'a [f32],
    softening: f64,
    first: usize,
    /// The label and distance of each point from `first`.
    nearest: &'a mut [(u32, f32)],
}

impl WithSimd for Round<'_> {
    type Output = Pulls;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Pulls {
        let dimensions = self.space.dimensions;
        let (sums, weights) = (vec![0.0; self.centres.len()], vec![0.0; self.centres.len() / dimensions]);
        let mut pulls = Pulls { sums, weights, loss: 0.0 };
        for (first, nearest) in (self.first..).step_by(PANEL).zip(self.nearest.chunks_mut(PANEL)) {
            let panel = self.space.panel(first / PANEL);
            let (mut labels, mut least) = ([0u32; PANEL], [f32::INFINITY; PANEL]);
            for (label, centre) in self.centres.chunks(dimensions).enumerate() {
                let squares = squares(simd, panel, centre);
                let best =
                    S::as_mut_simd_u32s(&mut labels).0.iter_mut().zip(S::as_mut_simd_f32s(&mut least).0);
                for ((best, least), &square) in best.zip(S::as_simd_f32s(&squares).0) {
                    *best = simd.select_u32s(
                        simd.less_than_f32s(square, *least),
                        simd.splat_u32s(label as u32),
                        *best,
                    );
                    *least = simd.min_f32s(square, *least);
                }
            }
            for (lane, nearest) in nearest.iter_mut().enumerate() {
                let (point, label, distance) = (first + lane, labels[lane] as usize, least[lane].sqrt());
                *nearest = (labels[lane], distance);
                let pull = self.weights[point] / (f64::from(distance) + self.softening);
                pulls.loss += self.weights[point] * f64::from(distance);
                pulls.weights[label] += pull;
                for (sum, &value) in pulls.sums[label * dimensions..].iter_mut().zip(self.space.row(point)) {
                    *sum += pull * f64::from(value);
                }
            }
        }
        pulls
    }
}
