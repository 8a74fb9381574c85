//! Distances from 16 points at once, and the search for the balls that hold any of the 16.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};

use super::sketch::{AXES, Sketch};

pub const LANES: usize = 16;
/// A value for each point of a panel.
pub type Lanes = [f32; LANES];
/// Points whose distances from a panel are held at once.
const BATCH: usize = 128;
/// Bounds on the relative rounding of a distance and of a sketch.
const DISTANCE_ROUNDING: f32 = 1e-3;
const SKETCH_ROUNDING: f32 = 1e-6;

/// Where the search gets its distances from. It is quickest if points with near numbers lie near each other.
pub trait Space: Sync + Sized {
    /// No distance is greater.
    fn diameter(&self) -> f32;

    fn sketch(&self, point: u32) -> Sketch;

    /// The points' coordinates, a dimension at a time, if they have any.
    fn coordinates(&self, points: &[u32; LANES]) -> Vec<Lanes>;

    /// The distances from each of `points` to the panel's. A pair has the same distance either way round.
    fn distances(&self, panel: &Panel, points: &[u32], distances: &mut [Lanes]);

    /// These points alone, numbered from 0.
    fn subset(&self, points: &[u32]) -> Self;
}

pub struct Panel {
    /// The last point fills any spare lanes.
    pub points: [u32; LANES],
    pub coordinates: Vec<Lanes>,
    /// The corners of a box around the points' sketches.
    low: Sketch,
    high: Sketch,
}

impl Panel {
    pub fn new(space: &impl Space, points: &[u32]) -> Self {
        let points = from_fn(|lane| points[lane.min(points.len() - 1)]);
        let sketches = points.map(|point| space.sketch(point));
        let low = from_fn(|axis| sketches.iter().fold(f32::INFINITY, |low, s| lesser(low, s[axis])));
        let high = from_fn(|axis| sketches.iter().fold(-f32::INFINITY, |high, s| greater(high, s[axis])));
        Self { points, coordinates: space.coordinates(&points), low, high }
    }

    /// Gives `each` of `points` with its distances.
    #[inline(always)]
    pub fn measure(&self, space: &impl Space, points: &[u32], mut each: impl FnMut(usize, &Lanes)) {
        let mut distances = [[0.0; LANES]; BATCH];
        for points in points.chunks(BATCH) {
            space.distances(self, points, &mut distances[..points.len()]);
            for (&point, distances) in points.iter().zip(&distances) {
                each(point as usize, distances);
            }
        }
    }
}

/// Points with a radius around each.
pub struct Balls<'a> {
    points: &'a [u32],
    /// The sketches and squared radii of `LANES` points.
    blocks: Vec<([Lanes; AXES], Lanes)>,
}

impl<'a> Balls<'a> {
    pub fn new(space: &impl Space, points: &'a [u32], radius: impl Fn(usize) -> f32) -> Self {
        let mut blocks = vec![([[0.0; LANES]; AXES], [-1.0; LANES]); points.len().div_ceil(LANES)];
        for (index, &point) in points.iter().enumerate() {
            let ((centres, limits), sketch) = (&mut blocks[index / LANES], space.sketch(point));
            centres.iter_mut().zip(sketch).for_each(|(centres, value)| centres[index % LANES] = value);
            let slack = SKETCH_ROUNDING * sketch.iter().map(|value| value.abs()).sum::<f32>();
            limits[index % LANES] = (radius(point as usize) * (1.0 + DISTANCE_ROUNDING) + slack).powi(2);
        }
        Self { points, blocks }
    }

    /// Gives `each` point whose ball may hold a point of the panel, with its distances.
    #[inline(always)]
    pub fn reaching(&self, space: &impl Space, panel: &Panel, each: impl FnMut(usize, &Lanes)) {
        let found = Arch::new().dispatch(Touching { balls: self, panel });
        if !found.is_empty() {
            panel.measure(space, &found, each);
        }
    }
}

/// Finds the points whose balls touch a panel's box.
struct Touching<'a> {
    balls: &'a Balls<'a>,
    panel: &'a Panel,
}

impl WithSimd for Touching<'_> {
    type Output = Vec<u32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<u32> {
        let mut found = Vec::new();
        for ((centres, limits), points) in self.balls.blocks.iter().zip(self.balls.points.chunks(LANES)) {
            let (mut margins, mut widest) = (*limits, simd.splat_f32s(-1.0));
            for (part, margin) in S::as_mut_simd_f32s(&mut margins).0.iter_mut().enumerate() {
                for (axis, centres) in centres.iter().enumerate() {
                    let centre = S::as_simd_f32s(centres).0[part];
                    let (low, high) =
                        (simd.splat_f32s(self.panel.low[axis]), simd.splat_f32s(self.panel.high[axis]));
                    let gap = simd.sub_f32s(centre, simd.min_f32s(simd.max_f32s(centre, low), high));
                    *margin = simd.negate_mul_add_e_f32s(gap, gap, *margin);
                }
                widest = simd.max_f32s(widest, *margin);
            }
            if simd.reduce_max_f32s(widest) >= 0.0 {
                // Each point is written, and kept by moving on, as a branch would often be mispredicted.
                let mut kept = found.len();
                found.extend_from_slice(&[0; LANES]);
                for (&point, margin) in points.iter().zip(margins) {
                    found[kept] = point;
                    kept += usize::from(margin >= 0.0);
                }
                found.truncate(kept);
            }
        }
        found
    }
}

/// One instruction, where `min` spends more on NaN.
#[inline(always)]
pub fn lesser<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn greater<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// Runs `work` with the processor's widest vectors. It and all that it calls must be inlined for that.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}
