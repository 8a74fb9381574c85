//! The Morlet transform on a coarse grid, by short inverse FFTs of each scale's band.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

use super::quadrature::{Quadrature, product_step};
use crate::Matrix;

/// The wavelet's spectrum is a Gaussian in scale x frequency, with this centre. It is cut at e^-10.
const CENTRE: f64 = 6.0;
const HALF_BAND: f64 = 4.5;
/// The padding, in scales, that keeps a circle's seam away from the record and its margins.
const PADDING: f64 = 20.0;
/// Curves that are stored side by side: whole vectors on any processor.
pub const PANEL: usize = 16;
const ZERO: Complex32 = Complex32::ZERO;

/// Each curve's spectrum on two circles. The long one is the recipe's, up to four times the record. Fine
/// scales need no such padding once the negative frequencies are gone, and use the short one.
pub struct Spectra<'a> {
    scales: &'a [f64],
    length: usize,
    /// The short circle and the long one.
    circles: [usize; 2],
    /// The number of scales on the short circle.
    fine: usize,
    spectra: Vec<[Vec<Complex32>; 2]>,
    planner: Mutex<FftPlanner<f32>>,
}

/// The real and imaginary parts of `PANEL` curves' transforms at one time.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Sample(pub [[f32; PANEL]; 2]);

/// All the curves at one scale. The default, with no samples, stands for the scales beyond either end.
#[derive(Default)]
pub struct Transform {
    pub scale: f64,
    pub grid: Quadrature,
    pub panels: Vec<Vec<Sample>>,
}

impl<'a> Spectra<'a> {
    pub fn new(curves: Matrix<f64>, scales: &'a [f64]) -> Self {
        let length = curves.columns();
        let (short, long) = (fast_size(length + length / 16), 2 * length.next_power_of_two());
        let fine = scales.partition_point(|scale| PADDING * scale <= (short - length) as f64);
        let kept = band(scales[fine], long).end.min(long / 2 + 1);
        let mut planner = FftPlanner::new();
        let (forward, inverse) = (planner.plan_fft_forward(long), planner.plan_fft_inverse(long));
        let forward_short = planner.plan_fft_forward(short);
        let room = [&forward, &inverse, &forward_short].map(|fft| fft.get_inplace_scratch_len());
        let buffers = || (vec![ZERO; long], vec![ZERO; room.into_iter().fold(0, usize::max)]);
        let transform = |(values, scratch): &mut (Vec<_>, Vec<_>), curve: &[f64]| {
            values.fill(ZERO);
            standardize(curve, values);
            forward.process_with_scratch(values, scratch);
            let on_long = values[..kept].to_vec();
            values[long / 2 + 1..].fill(ZERO);
            inverse.process_with_scratch(values, scratch);
            let lead = (short - length) / 2;
            let mut on_short = [&values[..short - lead], &values[long - lead..]].concat();
            forward_short.process_with_scratch(&mut on_short, scratch);
            on_short.iter_mut().for_each(|value| *value /= long as f32);
            [on_short, on_long]
        };
        let spectra = curves.values().par_chunks(length).map_init(buffers, transform).collect();
        Self { scales, length, circles: [short, long], fine, spectra, planner: Mutex::new(planner) }
    }

    pub fn transform(&self, index: usize) -> Transform {
        let Some(&scale) = self.scales.get(index) else { return Transform::default() };
        let circle = usize::from(index >= self.fine);
        let period = self.circles[circle];
        let size = fast_size((period as f64 / product_step(self.length, scale)).ceil() as usize).min(period);
        let inverse = self.planner.lock().unwrap().plan_fft_inverse(size);
        let grid = Quadrature::new(self.length, period as f64 / size as f64);
        let places: Vec<_> =
            grid.points.clone().map(|point| point.rem_euclid(size as i64) as usize).collect();
        let bins = band(scale, period);
        // The wavelet's factor sqrt(scale) cancels the division of products by the scale.
        let gain = |bin: usize| (-0.5 * (scale * TAU * bin as f64 / period as f64 - CENTRE).powi(2)).exp();
        let gains: Vec<_> = bins.clone().map(|bin| (gain(bin) / period as f64) as f32).collect();
        // Rows a little apart do not share cache sets.
        let stride = size + 8;
        let buffers = || (vec![ZERO; PANEL * stride], vec![ZERO; inverse.get_inplace_scratch_len()]);
        let panels = self.spectra.par_chunks(PANEL).map_init(buffers, |(rows, scratch), spectra| {
            for (row, spectrum) in rows.chunks_mut(stride).zip(spectra) {
                fold(&spectrum[circle][bins.start..], &gains, &mut row[..size]);
                inverse.process_with_scratch(&mut row[..size], scratch);
            }
            let sample = |&place: &usize| {
                let values: [_; PANEL] = std::array::from_fn(|lane| rows[lane * stride + place]);
                Sample([values.map(|value| value.re), values.map(|value| value.im)])
            };
            places.iter().map(sample).collect()
        });
        Transform { scale, panels: panels.collect(), grid }
    }
}

/// The bins that a scale's wavelet passes.
fn band(scale: f64, period: usize) -> Range<usize> {
    let bin = |product: f64| (product / scale * period as f64 / TAU).ceil() as usize;
    bin(CENTRE - HALF_BAND)..bin(CENTRE + HALF_BAND)
}

/// Wraps a filtered band around `folded`, which subsamples it in time. That the band then starts at bin 0
/// turns every curve's phase alike, and cancels in products.
fn fold(spectrum: &[Complex32], gains: &[f32], folded: &mut [Complex32]) {
    folded.fill(ZERO);
    for (spectrum, gains) in spectrum.chunks(folded.len()).zip(gains.chunks(folded.len())) {
        for ((sum, value), gain) in folded.iter_mut().zip(spectrum).zip(gains) {
            *sum += value * gain;
        }
    }
}

/// Writes the curve less its mean, in units of its range. A curve that is flat but for rounding writes nothing.
fn standardize(curve: &[f64], values: &mut [Complex32]) {
    let (low, high) = curve.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    // Halves cannot overflow.
    let (middle, radius) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);
    if radius > 4.0 * f64::EPSILON * middle.abs() {
        let mean = curve.iter().map(|x| (x - middle) / radius).sum::<f64>() / curve.len() as f64;
        values.iter_mut().zip(curve).for_each(|(value, x)| value.re = ((x - middle) / radius - mean) as f32);
    }
}

/// The first size from `least` up whose FFT is quick.
fn fast_size(least: usize) -> usize {
    let multiple = |odd: usize| odd * least.div_ceil(odd).next_power_of_two().max(4);
    [1, 3, 5, 9, 15, 27, 45, 81, 135].map(multiple).into_iter().fold(usize::MAX, usize::min)
}
