//! The sum over time of a Gaussian smoothing, as a sparse matrix on subsampled products.
//!
//! The exact recipe cuts the products off at the ends of the record, smooths them around a circle
//! whose length is the next power of two, and sums at every step. Here both sums are quadratures.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use super::knob;

/// Grid points on each side that take part in interpolation.
pub const MARGIN: f64 = 4.0;

/// How far apart, in samples, the products at `scale` may be. Errors at the ends of the record, and of
/// chance, average out only where it is many scales long; elsewhere the grid is finer.
pub fn product_step(length: usize, scale: f64) -> f64 {
    let scales = length as f64 / scale;
    (scale * (knob("PA", 0.25) * scales.powf(knob("PP", 0.2))).min(knob("PM", 1.2))).max(1.0)
}

/// How far apart the smoothed values may be.
fn smoothed_step(length: usize, scale: f64) -> f64 {
    let scales = length as f64 / scale;
    (scale * (knob("SA", 0.25) * scales.powf(knob("SP", 0.3))).min(knob("SM", 2.3))).max(1.0)
}

pub struct Term {
    /// A position in the block's `samples`.
    pub sample: u32,
    pub factor: f32,
}

/// One smoothed value, and its weight in the sum over time.
pub struct Value {
    pub terms: usize,
    pub weight: f32,
}

/// Neighbouring smoothed values, whose products fit in the fastest cache.
#[derive(Default)]
pub struct Block {
    /// Positions in the smoother's `samples`.
    pub samples: Vec<u32>,
    pub values: Vec<Value>,
    pub terms: Vec<Term>,
}

pub struct Smoother {
    /// The products needed, as multiples of the step. They reach beyond both ends of the record.
    pub samples: Range<i64>,
    pub blocks: Vec<Block>,
}

impl Smoother {
    pub fn new(length: usize, scale: f64, step: f64) -> Self {
        let products = Quadrature::new(length, step);
        let smoothed = Quadrature::new(length, smoothed_step(length, scale));
        let (circle, reach) = (length.next_power_of_two() as f64, knob("REACH", 3.5) * scale);
        let turns = (reach / circle).ceil() as i32 + 1;
        let mut places = vec![None; products.weights.len()];
        let mut blocks = Vec::new();
        let values: Vec<_> = smoothed.points.clone().zip(&smoothed.weights).collect();
        for values in values.chunks(knob("BLOCK", 24.0) as usize) {
            let mut block = Block::default();
            for &(point, &weight) in values {
                let before = block.terms.len();
                for turn in -turns..=turns {
                    let centre = point as f64 * smoothed.step + f64::from(turn) * circle;
                    let first = (((centre - reach) / step).ceil() as i64).max(products.points.start);
                    let stop = (((centre + reach) / step).floor() as i64 + 1).min(products.points.end);
                    for product in first..stop {
                        let index = (product - products.points.start) as usize;
                        let sample = *places[index].get_or_insert_with(|| {
                            block.samples.push(index as u32);
                            block.samples.len() as u32 - 1
                        });
                        let lag = ((product as f64 * step - centre) / scale) as f32;
                        let height = (products.weights[index] / (scale * TAU.sqrt())) as f32;
                        block.terms.push(Term { sample, factor: height * (-0.5 * lag * lag).exp() });
                    }
                }
                block.values.push(Value { terms: block.terms.len() - before, weight: weight as f32 });
            }
            block.samples.iter().for_each(|&index| places[index as usize] = None);
            blocks.push(block);
        }
        Self { samples: products.points, blocks }
    }
}

/// Weights for the sum over `0..length` of a smooth function that is known at multiples of `step`.
struct Quadrature {
    step: f64,
    points: Range<i64>,
    weights: Vec<f64>,
}

impl Quadrature {
    fn new(length: usize, step: f64) -> Self {
        if step == 1.0 {
            return Self { step, points: 0..length as i64, weights: vec![1.0; length] };
        }
        let (reach, end) = (MARGIN * step, length as f64 - 0.5);
        let points = 1 - MARGIN as i64..((end + reach) / step) as i64 + 1;
        // A point weighs what its interpolating kernel sums to inside the record. Long steps sum in strides.
        let stride = (step / 8.0).max(1.0);
        let beyond = |gap: f64| -> f64 {
            let lags =
                (0..).map(|index| gap + (f64::from(index) + 0.5) * stride).take_while(|&lag| lag < reach);
            stride * lags.map(|lag| interpolating(lag / step)).sum::<f64>()
        };
        let weight =
            |point: i64| step - beyond(point as f64 * step + 0.5) - beyond(end - point as f64 * step);
        Self { step, weights: points.clone().map(weight).collect(), points }
    }
}

/// A sinc in a window that falls to zero at `MARGIN`.
fn interpolating(lag: f64) -> f64 {
    let window = 0.42 + 0.5 * (PI * lag / MARGIN).cos() + 0.08 * (TAU * lag / MARGIN).cos();
    if lag == 0.0 { 1.0 } else { window * (PI * lag).sin() / (PI * lag) }
}
