//! Mallat's cascade on a bundle of curves, one in each SIMD lane, so that the short coarse levels cost
//! no more per sample than the fine ones. A curve's result does not depend on its neighbours.
//!
//! With F taps, a level's output i is the sum over k of `filter[k] * x[(2i + F/2 - k) mod n]`, after an
//! odd n is made even by repeating the last sample.

use pulp::Simd;

use super::Real;
use crate::{Error, Result, require};

/// Outputs computed together: enough independent sums to hide the latency of a multiply-add.
const STRIDE: usize = 4;
/// Outputs whose squares are summed in the curve's own precision before they go to an `f64` total.
const STRETCH: usize = 256;

pub struct Bank<T> {
    /// Low-pass and high-pass, in the order of the samples that they meet.
    taps: Vec<[T; 2]>,
    /// What each filter makes of a constant 1.
    gain: f64,
    leak: f64,
}

impl<T: Real> Bank<T> {
    pub fn new(lowpass: &[f64]) -> Result<Self> {
        let even = !lowpass.is_empty() && lowpass.len().is_multiple_of(2);
        require(even, Error::Shape, "an orthogonal filter has an even number of taps")?;
        require(lowpass.iter().all(|tap| tap.is_finite()), Error::Value, "the filter must be finite")?;
        let highpass = lowpass.iter().enumerate().map(|(k, &tap)| if k % 2 == 0 { tap } else { -tap });
        let taps = lowpass.iter().rev().zip(highpass.clone()).map(|(&low, high)| [low, high].map(T::narrow));
        Ok(Self { taps: taps.collect(), gain: lowpass.iter().sum(), leak: highpass.sum() })
    }
}

/// A sample of each curve.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Sample<T, const LANES: usize>([T; LANES]);

pub struct Cascade<'a, T, const LANES: usize> {
    bank: &'a Bank<T>,
    /// A level's input and output. Each has `margin` samples before it for the wrap-around.
    buffers: [Vec<Sample<T, LANES>>; 2],
    margin: usize,
    energies: Vec<[f64; LANES]>,
}

impl<'a, T: Real, const LANES: usize> Cascade<'a, T, LANES> {
    pub fn new(bank: &'a Bank<T>, length: usize) -> Self {
        let buffer = |samples| vec![Sample([T::default(); LANES]); samples + bank.taps.len() + 2 * STRIDE];
        Self {
            bank,
            buffers: [buffer(length), buffer(length.div_ceil(2))],
            margin: bank.taps.len() / 2 - 1,
            energies: vec![[0.0; LANES]; length.ilog2() as usize],
        }
    }

    /// Levels x lanes, coarsest first.
    #[inline(always)]
    pub fn energies<S: Simd>(&mut self, curves: [&[T]; LANES]) -> &[[f64; LANES]] {
        let mut length = curves[0].len();
        let [mut input, mut output] = self.buffers.each_mut();
        // Each curve's first value is taken out and carried along exactly, so that a large mean
        // leaves no rounding noise in the details.
        let base = curves.map(|curve| curve[0]);
        interleave(curves, base, &mut input[self.margin..][..length]);
        let mut base = base.map(Into::<f64>::into);
        for energy in self.energies.iter_mut().rev() {
            length = wrap(input, self.margin, length) / 2;
            let leak = base.map(|base| T::narrow(base * self.bank.leak));
            *energy = halve::<S, T, LANES>(&self.bank.taps, input, leak, &mut output[self.margin..], length);
            base = base.map(|base| base * self.bank.gain);
            (input, output) = (output, input);
        }
        for (lane, curve) in curves.into_iter().enumerate() {
            if is_flat(curve) {
                self.energies.iter_mut().for_each(|level| level[lane] = 0.0);
            }
        }
        &self.energies
    }
}

/// Whether the samples differ by no more than rounding.
#[inline(always)]
fn is_flat<T: Real>(curve: &[T]) -> bool {
    let noise = 4.0 * T::EPSILON * curve[0].into().abs();
    curve.iter().all(|&value| (value - curve[0]).into().abs() <= noise)
}

#[inline(always)]
fn interleave<T: Real, const LANES: usize>(
    mut curves: [&[T]; LANES],
    base: [T; LANES],
    out: &mut [Sample<T, LANES>],
) {
    for curve in &mut curves {
        *curve = &curve[..out.len()];
    }
    for (at, sample) in out.iter_mut().enumerate() {
        let mut values = base;
        for lane in 0..LANES {
            values[lane] = curves[lane][at] - base[lane];
        }
        sample.0 = values;
    }
}

/// Makes the length even, fills both margins periodically, and returns the new length.
#[inline(always)]
fn wrap<V: Copy>(buffer: &mut [V], margin: usize, length: usize) -> usize {
    buffer[margin + length] = buffer[margin + length - 1];
    let period = length.next_multiple_of(2);
    for step in 0..margin {
        buffer[margin + period + step] = buffer[margin + step];
        buffer[margin - 1 - step] = buffer[margin - 1 - step + period];
    }
    period
}

/// One level: writes `length` approximations and returns the energy of the details.
#[inline(always)]
fn halve<S: Simd, T: Real, const LANES: usize>(
    taps: &[[T; 2]],
    input: &[Sample<T, LANES>],
    leak: [T; LANES],
    output: &mut [Sample<T, LANES>],
    length: usize,
) -> [f64; LANES] {
    let zero = [T::default(); LANES];
    let mut total = [0.0; LANES];
    for first in (0..length).step_by(STRETCH) {
        let mut energy = zero;
        // The last step may pass `length`, into spare room at the end of both buffers.
        for at in (first..length.min(first + STRETCH)).step_by(STRIDE) {
            let (mut smooth, mut detail) = ([zero; STRIDE], [leak; STRIDE]);
            let reach = &input[2 * at..][..taps.len() + 2 * STRIDE - 2];
            for (&[low, high], window) in taps.iter().zip(reach.windows(2 * STRIDE - 1)) {
                for step in 0..STRIDE {
                    let sample = window[2 * step].0;
                    smooth[step] = multiply_add::<S, T, LANES>(sample, [low; LANES], smooth[step]);
                    detail[step] = multiply_add::<S, T, LANES>(sample, [high; LANES], detail[step]);
                }
            }
            for (step, out) in output[at..][..STRIDE].iter_mut().enumerate() {
                out.0 = smooth[step];
                if at + step < length {
                    energy = multiply_add::<S, T, LANES>(detail[step], detail[step], energy);
                }
            }
        }
        for lane in 0..LANES {
            total[lane] += energy[lane].into();
        }
    }
    total
}

#[inline(always)]
fn multiply_add<S: Simd, T: Real, const LANES: usize>(
    a: [T; LANES],
    b: [T; LANES],
    mut sum: [T; LANES],
) -> [T; LANES] {
    for lane in 0..LANES {
        // pulp falls back to scalars on processors without FMA, where fusing is a slow library call.
        sum[lane] =
            if S::F32_LANES > 1 { a[lane].fused(b[lane], sum[lane]) } else { a[lane] * b[lane] + sum[lane] };
    }
    sum
}
