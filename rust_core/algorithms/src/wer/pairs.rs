//! The cross power C_zx of every pair of curves at one scale. A vector's lanes are curves.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::smoother::{Block, Smoother};

/// Curves that are stored side by side: whole vectors on any processor.
pub const PANEL: usize = 16;
/// Curves whose products with one vector of others fill the registers.
const ROWS: usize = 4;
/// The side of a task's square of pairs.
const TILE: usize = 2 * PANEL;

/// A panel's transforms at one time: three neighbouring scales, each a real and an imaginary part.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Sample(pub [[[f32; PANEL]; 2]; 3]);

pub struct Tile {
    rows: Range<usize>,
    columns: Range<usize>,
    powers: Vec<[f64; TILE]>,
}

impl Tile {
    /// Each pair (z, x) with x <= z, and its cross power.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.rows.clone().zip(&self.powers).flat_map(|(z, powers)| {
            (self.columns.start..self.columns.end.min(z + 1))
                .zip(powers)
                .map(move |(x, &power)| (z, x, power))
        })
    }
}

/// Tiles that cover the lower triangle of `n` curves.
pub fn cross_powers(panels: &[Vec<Sample>], n: usize, smoother: &Smoother) -> Vec<Tile> {
    let spans = |stop: usize| (0..stop).step_by(TILE).map(move |first| first..stop.min(first + TILE));
    let tiles = spans(n).flat_map(|rows| spans(rows.end).map(move |columns| (rows.clone(), columns)));
    let mut tiles: Vec<_> =
        tiles.map(|(rows, columns)| Tile { rows, columns, powers: vec![[0.0; TILE]; TILE] }).collect();
    let arch = Arch::new();
    tiles.par_iter_mut().with_max_len(1).for_each(|tile| arch.dispatch(Task { panels, smoother, tile }));
    tiles
}

struct Task<'a> {
    panels: &'a [Vec<Sample>],
    smoother: &'a Smoother,
    tile: &'a mut Tile,
}

/// A complex vector for each of `ROWS` curves.
type Products<S> = [[<S as Simd>::f32s; 2]; ROWS];

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Tile { rows, columns, powers } = self.tile;
        let longest = self.smoother.blocks.iter().map(|block| block.samples.len()).fold(0, usize::max);
        let mut products = vec![[[simd.splat_f32s(0.0); 2]; ROWS]; longest];
        for block in &self.smoother.blocks {
            for x in columns.clone().step_by(S::F32_LANES) {
                for z in rows.clone().step_by(ROWS).filter(|z| z + ROWS > x) {
                    let (left, right) = (&self.panels[z / PANEL], &self.panels[x / PANEL]);
                    for (product, &sample) in products.iter_mut().zip(&block.samples) {
                        let sample = sample as usize;
                        *product = multiply(
                            simd,
                            &left[sample],
                            z % PANEL / ROWS,
                            &right[sample],
                            x % PANEL / S::F32_LANES,
                        );
                    }
                    let sums = smooth(simd, block, &products);
                    let sums: &[f32] = pulp::bytemuck::cast_slice(&sums);
                    for (powers, sums) in powers[z - rows.start..].iter_mut().zip(sums.chunks(S::F32_LANES)) {
                        let powers = &mut powers[x - columns.start..][..S::F32_LANES];
                        powers.iter_mut().zip(sums).for_each(|(power, &sum)| *power += f64::from(sum));
                    }
                }
            }
        }
    }
}

/// W_z conj(W_x), summed over the neighbouring scales, for one group of rows and one vector of columns.
#[inline(always)]
fn multiply<S: Simd>(simd: S, left: &Sample, group: usize, right: &Sample, vector: usize) -> Products<S> {
    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
    for (z, x) in left.0.iter().zip(&right.0) {
        let (c, d) = (S::as_simd_f32s(&x[0]).0[vector], S::as_simd_f32s(&x[1]).0[vector]);
        for (row, [real, imaginary]) in sums.iter_mut().enumerate() {
            let (a, b) =
                (simd.splat_f32s(z[0][group * ROWS + row]), simd.splat_f32s(z[1][group * ROWS + row]));
            *real = simd.mul_add_e_f32s(b, d, simd.mul_add_e_f32s(a, c, *real));
            *imaginary = simd.negate_mul_add_e_f32s(a, d, simd.mul_add_e_f32s(b, c, *imaginary));
        }
    }
    sums
}

/// The block's share of the sum over time of the modulus of the smoothed products.
#[inline(always)]
fn smooth<S: Simd>(simd: S, block: &Block, products: &[Products<S>]) -> [S::f32s; ROWS] {
    let zero = simd.splat_f32s(0.0);
    let mut totals = [zero; ROWS];
    let mut later = block.terms.as_slice();
    for value in &block.values {
        let terms;
        (terms, later) = later.split_at(value.terms);
        let mut sums = [[zero; 2]; ROWS];
        for term in terms {
            let (factor, product) = (simd.splat_f32s(term.factor), &products[term.sample as usize]);
            for (sum, &part) in sums.as_flattened_mut().iter_mut().zip(product.as_flattened()) {
                *sum = simd.mul_add_e_f32s(factor, part, *sum);
            }
        }
        for (total, [real, imaginary]) in totals.iter_mut().zip(sums) {
            let modulus =
                simd.sqrt_f32s(simd.mul_add_e_f32s(real, real, simd.mul_f32s(imaginary, imaginary)));
            *total = simd.mul_add_e_f32s(simd.splat_f32s(value.weight), modulus, *total);
        }
    }
    totals
}
