//! The wavelet extended R-squared between curves (Antoniadis, Brossat, Cugliari and Poggi 2013).
//!
//! With W the Morlet transform and S a smoother over time and neighbouring scales,
//! `C_zx(a) = sum_t |S(W_z conj(W_x) / a)|` and `WER^2 = sum_a C_zx(a)^2 / sum_a C_zz(a) C_xx(a)`.
//! Padding, scales and smoother are those of R's biwavelet. The transform at scale `a` is band-limited,
//! so it is sampled about every `a` steps.

mod pairs;
mod quadrature;
mod smoother;
mod transform;

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::{Error, Matrix, Result, require};
use quadrature::Quadrature;
use smoother::Layer;
use transform::{Spectra, Transform};

/// The shortest curve that has a scale.
const SHORTEST: usize = 6;
const VOICES: f64 = 4.0;
/// Scales that share a grid of smoothed values. More would oversample the coarsest; fewer would smooth
/// more neighbours twice.
const GROUP: usize = 6;

/// The Morlet scales for curves of `length` samples, in samples.
pub fn scales(length: usize) -> Result<Vec<f64>> {
    require(length >= SHORTEST, Error::Shape, &format!("a curve needs at least {SHORTEST} samples"))?;
    let last = (VOICES * (0.17 * length as f64).log2()).round() as u32;
    Ok((0..=last).map(|index| 2.0 * (f64::from(index) / VOICES).exp2()).collect())
}

/// WER^2 of each pair of rows, as a square matrix. A flat curve has 1 with flat curves, 0 with others.
pub fn wer_squared(curves: Matrix<f64>) -> Result<Vec<f64>> {
    let (n, length) = (curves.rows(), curves.columns());
    require(n > 0, Error::Shape, "there are no curves")?;
    let scales = scales(length)?;
    let finite = curves.values().par_chunks(length).all(|curve| curve.iter().all(|value| value.is_finite()));
    require(finite, Error::Value, "the curves hold NaN or infinity: fill their gaps first")?;
    let mut squares = Vec::new();
    let fits = n.checked_mul(n).is_some_and(|size| squares.try_reserve_exact(size).is_ok());
    require(
        fits,
        Error::Shape,
        &format!("a matrix for {n} curves does not fit in memory: is a curve a row?"),
    )?;
    squares.resize(n * n, 0.0);

    let spectra = Spectra::new(curves, &scales);
    let mut powers = vec![Vec::new(); n];
    let mut transforms = VecDeque::from([Transform::default(), spectra.transform(0)]);
    for first in (0..scales.len()).step_by(GROUP) {
        // The scales of a group, and a neighbour on either side, are smoothed at the same times.
        let stop = scales.len().min(first + GROUP);
        transforms.drain(..transforms.len() - 2);
        transforms.par_extend((first + 1..=stop).into_par_iter().map(|index| spectra.transform(index)));

        let times = Quadrature::for_smoothed(length, scales[first]);
        let layers: Vec<_> = transforms.par_iter().map(|transform| Layer::new(transform, &times)).collect();

        for tile in pairs::cross_powers(&layers, &times, n) {
            for (z, x, found) in tile.pairs() {
                // Added in the same order as the bound below, so that equal curves give exactly 1.
                found.clone().for_each(|power| squares[z * n + x] += power * power);
                if z == x {
                    powers[z].extend(found);
                }
            }
        }
    }
    for z in 0..n {
        for x in 0..=z {
            let bound: f64 = powers[z].iter().zip(&powers[x]).map(|(a, b)| a * b).sum();
            let square =
                if bound > 0.0 { squares[z * n + x] / bound } else { f64::from(powers[z] == powers[x]) };
            (squares[z * n + x], squares[x * n + z]) = (square.min(1.0), square.min(1.0));
        }
    }
    Ok(squares)
}
