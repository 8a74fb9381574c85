//! Distances that are looked up in a matrix.

use rayon::prelude::*;

use super::{Assignment, Nearest, Space};
use crate::{Error, Matrix, Result, require};

/// Asymmetry and a diagonal up to this share of the largest distance count as rounding.
const ROUNDING: f64 = 1e-3;
/// Rows that are compared with their columns together, to use whole cache lines.
const STRIP: usize = 16;

pub struct Precomputed<'a>(Matrix<'a, f64>);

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
        Ok(Self(matrix))
    }
}

impl Space for Precomputed<'_> {
    fn distances_from(&self, point: usize, distances: &mut [f64]) {
        distances.copy_from_slice(self.0.row(point));
    }

    fn nearest(&self, points: &[usize], medoids: &[usize]) -> Vec<Nearest> {
        let nearest =
            |&point: &usize| Nearest::among(medoids.iter().map(|&medoid| self.0.row(medoid)[point]));
        points.iter().map(nearest).collect()
    }

    fn screen(&self, assignment: &Assignment, candidates: &[usize]) -> Vec<f64> {
        let candidates = candidates.par_iter().with_min_len(1 + 50_000 / self.0.rows());
        candidates.map(|&candidate| assignment.best_swap(self.0.row(candidate)).change).collect()
    }
}
