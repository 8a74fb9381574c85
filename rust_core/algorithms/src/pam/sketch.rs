//! A point's sketch: its coordinates on a few axes along which the points spread most.
//!
//! The axes are at right angles, so two sketches are never farther apart than their points. Rough axes cost
//! time but never change a distance.

use std::array::from_fn;

use rayon::prelude::*;

use crate::Matrix;

pub const AXES: usize = 8;
pub type Sketch = [f32; AXES];
/// The axes come from this many points, by this many steps of subspace iteration.
const SAMPLE: usize = 128;
const STEPS: usize = 4;

pub fn sketches(points: Matrix<f32>, scale: f64) -> Vec<Sketch> {
    let rows = (0..points.rows()).step_by(points.rows().div_ceil(SAMPLE));
    let sample: Vec<&[f32]> = rows.map(|row| points.row(row)).collect();
    let mean = |column| sample.iter().map(|row| f64::from(row[column])).sum::<f64>() / sample.len() as f64;
    let centre: Vec<f64> = (0..points.columns()).map(mean).collect();
    let project = |row: &[f32], axes: &[[f64; AXES]]| {
        let mut sums = [0.0; AXES];
        for ((&value, centre), axes) in row.iter().zip(&centre).zip(axes) {
            sums = from_fn(|axis| sums[axis] + (f64::from(value) - centre) * axes[axis]);
        }
        sums
    };
    let any = |column: usize| from_fn(|axis| (((column + 1) * (axis + 1)) as f64).sin());
    let mut axes: Vec<[f64; AXES]> = (0..points.columns()).map(any).collect();
    for _ in 0..STEPS {
        let before = std::mem::replace(&mut axes, vec![[0.0; AXES]; points.columns()]);
        for row in &sample {
            let along = project(row, &before);
            for ((&value, centre), axes) in row.iter().zip(&centre).zip(&mut axes) {
                *axes = from_fn(|axis| axes[axis] + (f64::from(value) - centre) * along[axis]);
            }
        }
        orthonormalise(&mut axes);
    }
    let rows = points.values().par_chunks(points.columns()).with_min_len(512);
    rows.map(|row| project(row, &axes).map(|value| (value * scale) as f32)).collect()
}

/// Gram and Schmidt's method. An axis that the earlier ones nearly span becomes zero.
fn orthonormalise(axes: &mut [[f64; AXES]]) {
    let dot = |axes: &[[f64; AXES]], a: usize, b: usize| axes.iter().map(|row| row[a] * row[b]).sum::<f64>();
    for axis in 0..AXES {
        let before = dot(axes, axis, axis).sqrt();
        for earlier in (0..axis).chain(0..axis) {
            let shared = dot(axes, axis, earlier);
            axes.iter_mut().for_each(|row| row[axis] -= shared * row[earlier]);
        }
        let length = dot(axes, axis, axis).sqrt();
        axes.iter_mut()
            .for_each(|row| row[axis] = if length > 1e-8 * before { row[axis] / length } else { 0.0 });
    }
}

/// Orders points as a k-d tree does, so that each run of `leaf` of them fits in a small box.
pub fn arrange(points: &mut [(Sketch, u32)], leaf: usize) {
    if points.len() <= leaf {
        return;
    }
    let (mut spreads, centre) = (
        [0.0; AXES],
        points.iter().fold([0.0; AXES], |sums, (sketch, _)| {
            from_fn(|axis| sums[axis] + sketch[axis] / points.len() as f32)
        }),
    );
    for (sketch, _) in &*points {
        spreads = from_fn(|axis| spreads[axis] + (sketch[axis] - centre[axis]).abs());
    }
    let widest = (0..AXES).max_by(|&a, &b| spreads[a].total_cmp(&spreads[b])).unwrap_or(0);
    let half = points.len().div_ceil(2 * leaf) * leaf;
    points.select_nth_unstable_by(half, |a, b| a.0[widest].total_cmp(&b.0[widest]));
    let (left, right) = points.split_at_mut(half);
    rayon::join(|| arrange(left, leaf), || arrange(right, leaf));
}
