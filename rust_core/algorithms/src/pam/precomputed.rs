//! Distances that are looked up in a matrix.

use rayon::prelude::*;

use super::sketch::Sketch;
use super::space::{LANES, Lanes, Panel, Space};
use crate::{Error, Matrix, Result, require};

/// Asymmetry and a diagonal up to this share of the largest distance count as rounding.
const ROUNDING: f64 = 1e-3;
/// Rows that are compared with their columns together, to use whole cache lines.
const STRIP: usize = 16;
/// The largest distance, once scaled: single precision then holds both its square and far smaller ones.
const DIAMETER: f32 = (1u64 << 60) as f32;

pub struct Precomputed<'a> {
    /// The length of 1 in the scaled distances.
    pub unit: f64,
    matrix: Matrix<'a, f64>,
    /// Each point's row.
    rows: Vec<u32>,
}

impl<'a> Precomputed<'a> {
    pub fn new(matrix: Matrix<'a, f64>) -> Result<Self> {
        let n = matrix.rows();
        require(matrix.columns() == n, Error::Shape, "the matrix of distances must be square")?;
        let magnitude = |&distance: &f64| if distance >= 0.0 { distance } else { f64::INFINITY };
        let rows = matrix.values().par_chunks(n);
        let largest = rows.map(|row| row.iter().map(magnitude).fold(0.0, f64::max)).reduce(|| 0.0, f64::max);
        require((largest * n as f64).is_finite(), Error::Value, "distances must be finite and not negative")?;
        let slack = ROUNDING * largest;
        let hollow = (0..n).all(|point| matrix.row(point)[point] <= slack);
        require(hollow, Error::Value, "the distance from a point to itself must be zero")?;
        let symmetric = (0..n).into_par_iter().step_by(STRIP).all(|first| {
            let strip = first..n.min(first + STRIP);
            (first..n).all(|j| strip.clone().all(|i| (matrix.row(i)[j] - matrix.row(j)[i]).abs() <= slack))
        });
        require(symmetric, Error::Value, "the matrix of distances must be symmetric")?;
        let unit = (largest / f64::from(DIAMETER)).max(f64::MIN_POSITIVE);
        Ok(Self { unit, matrix, rows: (0..n as u32).collect() })
    }
}

impl Space for Precomputed<'_> {
    fn diameter(&self) -> f32 {
        DIAMETER
    }

    fn sketch(&self, _: u32) -> Sketch {
        Sketch::default()
    }

    fn coordinates(&self, _: &[u32; LANES]) -> Vec<Lanes> {
        Vec::new()
    }

    fn distances(&self, panel: &Panel, points: &[u32], distances: &mut [Lanes]) {
        let (others, scale) = (panel.points.map(|point| self.rows[point as usize] as usize), 1.0 / self.unit);
        for (distances, &point) in distances.iter_mut().zip(points) {
            let row = self.rows[point as usize] as usize;
            // Only one triangle is read, as the other may differ by rounding.
            *distances = others.map(|other| (self.matrix.row(row.min(other))[row.max(other)] * scale) as f32);
        }
    }

    fn subset(&self, points: &[u32]) -> Self {
        Self { rows: points.iter().map(|&point| self.rows[point as usize]).collect(), ..*self }
    }
}
