//! The cross power C_zx of every pair of curves at a group of scales. A vector's lanes are curves.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd, bytemuck};
use rayon::prelude::*;

use super::quadrature::Quadrature;
use super::smoother::{BLOCK, Layer, Term};
use super::transform::{PANEL, Sample};

/// The weight of each neighbouring scale, where a scale's own is 1.
const NEIGHBOUR: f32 = 0.2;
/// Curves whose products with one vector of others fill the registers.
const ROWS: usize = 4;
/// The side of a task's square of pairs.
const TILE: usize = 2 * PANEL;

pub struct Tile {
    rows: Range<usize>,
    columns: Range<usize>,
    /// A square for each scale.
    powers: Vec<[[f64; TILE]; TILE]>,
}

impl Tile {
    /// Each pair (z, x) with x <= z, and its cross power at each scale.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize, impl Iterator<Item = f64> + Clone)> {
        let Self { rows, columns, powers } = self;
        let pairs = rows.clone().flat_map(|z| (columns.start..columns.end.min(z + 1)).map(move |x| (z, x)));
        pairs.map(|(z, x)| (z, x, powers.iter().map(move |square| square[z % TILE][x % TILE])))
    }
}

/// Tiles that cover the lower triangle of `n` curves, for every layer but the first and the last.
pub fn cross_powers(layers: &[Layer], times: &Quadrature, n: usize) -> Vec<Tile> {
    let spans = |stop: usize| (0..stop).step_by(TILE).map(move |first| first..stop.min(first + TILE));
    let tiles = spans(n).flat_map(|rows| spans(rows.end).map(move |columns| (rows.clone(), columns)));
    let weights: Vec<f32> = times.weights.iter().map(|&weight| weight as f32).collect();
    let arch = Arch::new();
    let tile = |(rows, columns)| {
        let mut tile = Tile { rows, columns, powers: vec![[[0.0; TILE]; TILE]; layers.len() - 2] };
        arch.dispatch(Task { layers, weights: &weights, tile: &mut tile });
        tile
    };
    tiles.collect::<Vec<_>>().into_par_iter().with_max_len(1).map(tile).collect()
}

struct Task<'a> {
    layers: &'a [Layer<'a>],
    weights: &'a [f32],
    tile: &'a mut Tile,
}

/// A complex vector for each of `ROWS` curves.
type Products<S> = [[<S as Simd>::f32s; 2]; ROWS];

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Tile { rows, columns, powers } = self.tile;
        let zero = simd.splat_f32s(0.0);
        let longest =
            self.layers.iter().flat_map(|layer| &layer.blocks).map(|block| block.samples.len()).max();
        let mut products = vec![[[zero; 2]; ROWS]; longest.unwrap_or(0)];
        let mut history = [[[[zero; 2]; ROWS]; BLOCK]; 2];
        for (index, weights) in self.weights.chunks(BLOCK).enumerate() {
            for x in columns.clone().step_by(S::F32_LANES) {
                for z in rows.clone().step_by(ROWS).filter(|z| z + ROWS > x) {
                    // The smoothed products of the last layer and of the one before it.
                    let [mut own, mut finer] = history.each_mut();
                    for (depth, layer) in self.layers.iter().enumerate() {
                        let (block, panels) = (&layer.blocks[index], &layer.transform.panels);
                        if !block.samples.is_empty() {
                            let (left, right) = (&panels[z / PANEL][..], &panels[x / PANEL][..]);
                            for (product, &at) in products.iter_mut().zip(&block.samples) {
                                *product = multiply(simd, &left[at as usize], z, &right[at as usize], x);
                            }
                        }
                        let mut totals = [zero; ROWS];
                        let mut later = block.terms.as_slice();
                        for (((&count, &weight), own), finer) in
                            block.counts.iter().zip(weights).zip(&*own).zip(&mut *finer)
                        {
                            let terms;
                            (terms, later) = later.split_at(count);
                            let coarser = smooth(simd, terms, &products);
                            if depth >= 2 {
                                add_moduli(simd, [finer, own, &coarser], weight, &mut totals);
                            }
                            *finer = coarser;
                        }
                        (own, finer) = (finer, own);
                        if depth >= 2 {
                            let totals = bytemuck::cast_slice::<_, f32>(&totals).chunks(S::F32_LANES);
                            for (powers, totals) in powers[depth - 2][z % TILE..].iter_mut().zip(totals) {
                                let powers = &mut powers[x % TILE..][..S::F32_LANES];
                                powers
                                    .iter_mut()
                                    .zip(totals)
                                    .for_each(|(sum, &part)| *sum += f64::from(part));
                            }
                        }
                    }
                }
            }
        }
    }
}

/// W_z conj(W_x) for the `ROWS` curves from `z` and the vector of curves from `x`.
#[inline(always)]
fn multiply<S: Simd>(simd: S, left: &Sample, z: usize, right: &Sample, x: usize) -> Products<S> {
    let (group, vector) = (z % PANEL / ROWS, x % PANEL / S::F32_LANES);
    let (c, d) = (S::as_simd_f32s(&right.0[0]).0[vector], S::as_simd_f32s(&right.0[1]).0[vector]);
    let mut products = [[c; 2]; ROWS];
    for (row, [real, imaginary]) in products.iter_mut().enumerate() {
        let a = simd.splat_f32s(left.0[0][group * ROWS + row]);
        let b = simd.splat_f32s(left.0[1][group * ROWS + row]);
        *real = simd.mul_add_e_f32s(b, d, simd.mul_f32s(a, c));
        *imaginary = simd.negate_mul_add_e_f32s(a, d, simd.mul_f32s(b, c));
    }
    products
}

#[inline(always)]
fn smooth<S: Simd>(simd: S, terms: &[Term], products: &[Products<S>]) -> Products<S> {
    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
    for term in terms {
        let (factor, product) = (simd.splat_f32s(term.factor), &products[term.sample as usize]);
        for (sum, &part) in sums.as_flattened_mut().iter_mut().zip(product.as_flattened()) {
            *sum = simd.mul_add_e_f32s(factor, part, *sum);
        }
    }
    sums
}

/// Smooths across three scales and adds the weighted modulus to `totals`.
#[inline(always)]
fn add_moduli<S: Simd>(simd: S, scales: [&Products<S>; 3], weight: f32, totals: &mut [S::f32s; ROWS]) {
    let [finer, own, coarser] = scales;
    for (row, total) in totals.iter_mut().enumerate() {
        let mut parts = own[row];
        for (index, part) in parts.iter_mut().enumerate() {
            let neighbours = simd.add_f32s(finer[row][index], coarser[row][index]);
            *part = simd.mul_add_e_f32s(simd.splat_f32s(NEIGHBOUR), neighbours, *part);
        }
        let square = simd.mul_add_e_f32s(parts[0], parts[0], simd.mul_f32s(parts[1], parts[1]));
        *total = simd.mul_add_e_f32s(simd.splat_f32s(weight), simd.sqrt_f32s(square), *total);
    }
}
