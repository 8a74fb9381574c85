//! Energies of the periodized orthogonal DWT: for each level j, the sum of its squared details.
//!
//! They are the features of Antoniadis, Brossat, Cugliari and Poggi (2013), and equal those of
//! PyWavelets' `wavedec(mode="periodization", level=floor(log2 N))`, coarsest first.

mod blocks;
mod cascade;
mod real;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

pub use blocks::block_energies;
use cascade::{Bank, Cascade};
pub use real::Real;

use crate::{Error, Matrix, Result, require};

/// The depth of the transform of a curve of `length` samples.
pub fn levels(length: usize) -> Result<usize> {
    require(length >= 2, Error::Shape, "a curve needs at least 2 samples")?;
    Ok(length.ilog2() as usize)
}

/// Curves x levels. A flat curve has none, exactly, and a curve with a gap has NaN.
pub fn dwt_energies<T: Real>(curves: Matrix<T>, lowpass: &[f64]) -> Result<Vec<T>> {
    // One 256-bit vector holds a sample of each curve in a bundle.
    if size_of::<T>() == 4 { bundled::<T, 8>(curves, lowpass) } else { bundled::<T, 4>(curves, lowpass) }
}

fn bundled<T: Real, const LANES: usize>(curves: Matrix<T>, lowpass: &[f64]) -> Result<Vec<T>> {
    let (bank, length) = (Bank::new(lowpass)?, curves.columns());
    let levels = levels(length)?;
    let mut energies = vec![T::default(); curves.rows() * levels];
    let bundles = curves.values().par_chunks(LANES.saturating_mul(length));
    bundles.zip(energies.par_chunks_mut(LANES * levels)).with_min_len((1 << 13) / length).for_each_init(
        || Cascade::<T, LANES>::new(&bank, length),
        |cascade, (curves, out)| Arch::new().dispatch(Task { cascade, curves, length, out }),
    );
    Ok(energies)
}

struct Task<'a, 'b, T, const LANES: usize> {
    cascade: &'a mut Cascade<'b, T, LANES>,
    curves: &'a [T],
    length: usize,
    out: &'a mut [T],
}

impl<T: Real, const LANES: usize> WithSimd for Task<'_, '_, T, LANES> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let count = self.curves.len() / self.length;
        let curves = std::array::from_fn(|lane| &self.curves[lane % count * self.length..][..self.length]);
        let energies = self.cascade.energies::<S>(curves);
        for (lane, out) in self.out.chunks_mut(energies.len()).enumerate() {
            out.iter_mut().zip(energies).for_each(|(out, level)| *out = T::narrow(level[lane]));
        }
    }
}
