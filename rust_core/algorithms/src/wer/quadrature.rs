//! Sums over every sample of the record, from values on a coarser grid.
//!
//! Errors at the ends of the record, and of chance, average out only where it is many scales long.
//! Elsewhere the grids are finer, which costs little because they are short. The steps are empirical:
//! on household load they move WER^2 by a few 1e-4 at most.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

/// Grid points on each side that take part in interpolation.
const MARGIN: f64 = 4.0;
const FEWEST_SMOOTHED: f64 = 48.0;

/// How far apart, in samples, the products at `scale` may be.
pub fn product_step(length: usize, scale: f64) -> f64 {
    (scale * (0.37 * (length as f64 / scale).powf(0.13)).min(1.2)).max(1.0)
}

/// Weights for the sum over `0..length` of a smooth function that is known at multiples of `step`.
#[derive(Default)]
pub struct Quadrature {
    pub length: usize,
    pub step: f64,
    /// The multiples needed. They reach beyond both ends of the record.
    pub points: Range<i64>,
    pub weights: Vec<f64>,
}

impl Quadrature {
    /// The times at which smoothed products are summed, for `scale` and any coarser one.
    pub fn for_smoothed(length: usize, scale: f64) -> Self {
        let step = scale * (0.2 * (length as f64 / scale).powf(0.3)).min(2.3);
        Self::new(length, step.min(length as f64 / FEWEST_SMOOTHED).max(1.0))
    }

    pub fn new(length: usize, step: f64) -> Self {
        if step == 1.0 {
            return Self { length, step, points: 0..length as i64, weights: vec![1.0; length] };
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
        Self { length, step, weights: points.clone().map(weight).collect(), points }
    }
}

/// A sinc in a window that falls to zero at `MARGIN`.
fn interpolating(lag: f64) -> f64 {
    let window = 0.42 + 0.5 * (PI * lag / MARGIN).cos() + 0.08 * (TAU * lag / MARGIN).cos();
    if lag == 0.0 { 1.0 } else { window * (PI * lag).sin() / (PI * lag) }
}
