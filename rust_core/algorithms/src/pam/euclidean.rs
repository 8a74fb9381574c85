//! Euclidean distances, computed when they are needed.

use pulp::{Arch, Simd, WithSimd};

use super::{Assignment, Nearest, Space, relaxation, screening};
use crate::{Error, Matrix, Result, require};

/// Points whose distances are computed together: a few vectors on any processor.
pub const PANEL: usize = 32;
/// Points per cluster from which relaxing a draw pays.
const POINTS_TO_RELAX: usize = 20;
/// Coordinates are scaled to about 2^40, so that squares neither overflow nor vanish.
const MAGNITUDE: i32 = 40;

pub struct Euclidean {
    /// The length of 1 in the scaled coordinates: a power of two, so that scaling is exact.
    pub unit: f64,
    pub dimensions: usize,
    pub arch: Arch,
    rows: Vec<f32>,
    panels: Vec<[f32; PANEL]>,
}

impl Euclidean {
    pub fn new(points: Matrix<f32>) -> Result<Self> {
        let (values, dimensions) = (points.values(), points.columns());
        require(dimensions > 0, Error::Shape, "the points have no features")?;
        require(
            values.iter().all(|value| value.is_finite()),
            Error::Value,
            "the points hold NaN or infinity",
        )?;
        let largest = values.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
        let unit = 2f64.powi(largest.log2() as i32 - MAGNITUDE);
        let rows = values.iter().map(|&value| (f64::from(value) / unit) as f32).collect();
        let mut space = Self { unit, dimensions, arch: Arch::new(), rows, panels: Vec::new() };
        space.panels = space.transposed(&(0..points.rows()).collect::<Vec<_>>());
        Ok(space)
    }

    pub fn row(&self, point: usize) -> &[f32] {
        &self.rows[point * self.dimensions..][..self.dimensions]
    }

    pub fn panel(&self, index: usize) -> &[[f32; PANEL]] {
        &self.panels[index * self.dimensions..][..self.dimensions]
    }

    pub fn distances_to(&self, point: usize, panels: &[[f32; PANEL]], distances: &mut [f64]) {
        self.arch.dispatch(Distances { from: self.row(point), panels, distances });
    }

    /// Panels of `WIDTH` points, a dimension at a time. The last point fills up the last panel.
    pub fn transposed<const WIDTH: usize>(&self, points: &[usize]) -> Vec<[f32; WIDTH]> {
        let mut panels = vec![[0.0; WIDTH]; points.len().div_ceil(WIDTH) * self.dimensions];
        for (panel, points) in panels.chunks_mut(self.dimensions).zip(points.chunks(WIDTH)) {
            for lane in 0..WIDTH {
                let row = self.row(points[lane.min(points.len() - 1)]);
                panel.iter_mut().zip(row).for_each(|(lanes, &value)| lanes[lane] = value);
            }
        }
        panels
    }
}

impl Space for Euclidean {
    fn distances_from(&self, point: usize, distances: &mut [f64]) {
        self.distances_to(point, &self.panels, distances);
    }

    fn nearest(&self, points: &[usize], medoids: &[usize]) -> Vec<Nearest> {
        let panels = self.transposed(medoids);
        let mut distances = vec![0.0; medoids.len()];
        let nearest = |&point: &usize| {
            self.distances_to(point, &panels, &mut distances);
            Nearest::among(distances.iter().copied())
        };
        points.iter().map(nearest).collect()
    }

    fn relax(&self, assignment: &Assignment) -> Option<Vec<usize>> {
        let (Assignment { weights, medoids, .. }, loss) = (assignment, assignment.loss());
        let pays = loss > 0.0 && weights.len() >= POINTS_TO_RELAX * medoids.len();
        pays.then(|| relaxation::relax(self, weights, medoids, loss))
    }

    fn screen(&self, assignment: &Assignment, candidates: &[usize]) -> Vec<f64> {
        screening::screen(self, assignment, candidates)
    }
}

struct Distances<'a> {
    from: &'a [f32],
    panels: &'a [[f32; PANEL]],
    distances: &'a mut [f64],
}

impl WithSimd for Distances<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (panel, distances) in self.panels.chunks(self.from.len()).zip(self.distances.chunks_mut(PANEL)) {
            let mut roots = [0.0; PANEL];
            for (root, square) in roots.iter_mut().zip(squares(simd, panel, self.from)) {
                *root = square.sqrt().into();
            }
            match distances.first_chunk_mut() {
                Some(whole) => *whole = roots,
                None => distances.copy_from_slice(&roots[..distances.len()]),
            }
        }
    }
}

/// The squared distances from a point to those of a panel.
#[inline(always)]
pub fn squares<S: Simd>(simd: S, panel: &[[f32; PANEL]], from: &[f32]) -> [f32; PANEL] {
    squares_of(simd, panel, [from])[0]
}

/// The same for several points in one pass.
#[inline(always)]
pub fn squares_of<S: Simd, const N: usize>(
    simd: S,
    panel: &[[f32; PANEL]],
    from: [&[f32]; N],
) -> [[f32; PANEL]; N] {
    let mut sums = [[0.0; PANEL]; N];
    for (dimension, lanes) in panel.iter().enumerate() {
        for (sums, from) in sums.iter_mut().zip(&from) {
            let from = simd.splat_f32s(from[..panel.len()][dimension]);
            for (sum, &to) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(S::as_simd_f32s(lanes).0) {
                let step = simd.sub_f32s(to, from);
                *sum = simd.mul_add_e_f32s(step, step, *sum);
            }
        }
    }
    sums
}
