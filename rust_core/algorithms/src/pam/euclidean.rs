//! Euclidean distances, computed when they are needed.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::sketch::{Sketch, arrange, sketches};
use super::space::{LANES, Lanes, Panel, Space};
use crate::{Error, Matrix, Result, require};

/// Coordinates are scaled to about 2^40, so that squares neither overflow nor vanish.
const MAGNITUDE: i32 = 40;
/// Points whose sums with a panel fill the registers.
const TOGETHER: usize = 4;

pub struct Euclidean {
    /// The length of 1 in the scaled coordinates: a power of two, so that scaling is exact.
    pub unit: f64,
    dimensions: usize,
    diameter: f32,
    values: Vec<f32>,
    sketches: Vec<Sketch>,
}

impl Euclidean {
    /// The points with neighbours together, and the row that each came from.
    pub fn new(points: Matrix<f32>) -> Result<(Self, Vec<u32>)> {
        let dimensions = points.columns();
        require(dimensions > 0, Error::Shape, "the points have no features")?;
        // Floats that are not negative sort as their bits do, with NaN last.
        let largest =
            f32::from_bits(points.values().iter().map(|value| value.abs().to_bits()).fold(1, u32::max));
        require(largest.is_finite(), Error::Value, "the points hold NaN or infinity")?;
        let scale = 2f64.powi(MAGNITUDE - f64::from(largest).log2().floor() as i32);
        let mut arranged: Vec<_> = sketches(points, scale).into_iter().zip(0..).collect();
        arrange(&mut arranged, LANES);
        let (sketches, rows): (_, Vec<u32>) = arranged.into_iter().unzip();
        let mut values = vec![0.0; points.values().len()];
        values.par_chunks_mut(dimensions).zip(&rows).with_min_len(512).for_each(|(values, &row)| {
            for (value, &given) in values.iter_mut().zip(points.row(row as usize)) {
                *value = (f64::from(given) * scale) as f32;
            }
        });
        let diameter = (2.1 * f64::from(largest) * scale * (dimensions as f64).sqrt()) as f32;
        Ok((Self { unit: 1.0 / scale, dimensions, diameter, values, sketches }, rows))
    }

    fn row(&self, point: u32) -> &[f32] {
        &self.values[point as usize * self.dimensions..][..self.dimensions]
    }
}

impl Space for Euclidean {
    fn diameter(&self) -> f32 {
        self.diameter
    }

    fn sketch(&self, point: u32) -> Sketch {
        self.sketches[point as usize]
    }

    fn coordinates(&self, points: &[u32; LANES]) -> Vec<Lanes> {
        let rows = points.map(|point| self.row(point));
        (0..self.dimensions).map(|dimension| from_fn(|lane| rows[lane][dimension])).collect()
    }

    fn distances(&self, panel: &Panel, points: &[u32], distances: &mut [Lanes]) {
        Arch::new().dispatch(Distances { space: self, panel: &panel.coordinates, points, distances });
    }

    fn subset(&self, points: &[u32]) -> Self {
        let values = points.iter().map(|&point| self.row(point)).collect::<Vec<_>>().concat();
        Self { values, sketches: points.iter().map(|&point| self.sketch(point)).collect(), ..*self }
    }
}

struct Distances<'a> {
    space: &'a Euclidean,
    panel: &'a [Lanes],
    points: &'a [u32],
    distances: &'a mut [Lanes],
}

impl WithSimd for Distances<'_> {
    type Output = ();

    /// Sums squared differences, which do not cancel as |x|^2 - 2 x.y + |y|^2 does.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (points, distances) in self.points.chunks(TOGETHER).zip(self.distances.chunks_mut(TOGETHER)) {
            let mut rows = [&[][..]; TOGETHER];
            for (place, row) in rows.iter_mut().enumerate() {
                *row = &self.space.row(points[place.min(points.len() - 1)])[..self.panel.len()];
            }
            let mut sums = [[0.0; LANES]; TOGETHER];
            for (dimension, lanes) in self.panel.iter().enumerate() {
                for (sums, row) in sums.iter_mut().zip(rows) {
                    let from = simd.splat_f32s(row[dimension]);
                    for (sum, &to) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(S::as_simd_f32s(lanes).0) {
                        let step = simd.sub_f32s(to, from);
                        *sum = simd.mul_add_e_f32s(step, step, *sum);
                    }
                }
            }
            for sum in S::as_mut_simd_f32s(sums.as_flattened_mut()).0 {
                *sum = simd.sqrt_f32s(*sum);
            }
            match distances.first_chunk_mut() {
                Some(whole) => *whole = sums,
                None => distances.copy_from_slice(&sums[..points.len()]),
            }
        }
    }
}
