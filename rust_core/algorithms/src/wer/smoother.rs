//! Gaussian smoothing in time, as a sparse matrix from one grid to another.
//!
//! The recipe cuts the products off at the ends of the record and smooths them around a circle whose
//! length is the next power of two.

use std::f64::consts::TAU;

use super::quadrature::Quadrature;
use super::transform::Transform;

/// Smoothed values in a block: few enough for their products to stay in the fastest cache.
pub const BLOCK: usize = 16;
/// Where the Gaussian is cut, in scales.
const REACH: f64 = 3.7;

pub struct Term {
    /// A position in the block's `samples`.
    pub sample: u32,
    pub factor: f32,
}

#[derive(Default)]
pub struct Block {
    /// The samples of the transform whose products are needed.
    pub samples: Vec<u32>,
    /// The terms of all the smoothed values, and how many each has.
    pub terms: Vec<Term>,
    pub counts: Vec<usize>,
}

/// One scale's transform, and how to smooth its products.
pub struct Layer<'a> {
    pub transform: &'a Transform,
    pub blocks: Vec<Block>,
}

impl<'a> Layer<'a> {
    pub fn new(transform: &'a Transform, times: &Quadrature) -> Self {
        let (scale, Quadrature { step, points, weights, .. }) = (transform.scale, &transform.grid);
        let (circle, reach) = (times.length.next_power_of_two() as f64, REACH * scale);
        // The widest Gaussian reaches more than once around the circle.
        let turns = if points.is_empty() { 0..0 } else { -2..3 };
        // Equal numbers of terms keep the loop over them predictable.
        let taps = (2.0 * reach / step).ceil();
        let mut places = vec![None; weights.len()];
        let block = |first: i64| {
            let mut block = Block::default();
            for time in (first..times.points.end).take(BLOCK) {
                let before = block.terms.len();
                for turn in turns.clone() {
                    let centre = time as f64 * times.step + f64::from(turn) * circle;
                    let first = (centre / step - taps / 2.0).ceil() as i64;
                    for point in first.max(points.start)..(first + taps as i64).min(points.end) {
                        let index = (point - points.start) as usize;
                        let sample = *places[index].get_or_insert_with(|| {
                            block.samples.push(index as u32);
                            block.samples.len() as u32 - 1
                        });
                        let lag = ((point as f64 * step - centre) / scale) as f32;
                        let height = (weights[index] / (scale * TAU.sqrt())) as f32;
                        block.terms.push(Term { sample, factor: height * (-0.5 * lag * lag).exp() });
                    }
                }
                block.counts.push(block.terms.len() - before);
            }
            block.samples.iter().for_each(|&index| places[index as usize] = None);
            block
        };
        Self { transform, blocks: times.points.clone().step_by(BLOCK).map(block).collect() }
    }
}
