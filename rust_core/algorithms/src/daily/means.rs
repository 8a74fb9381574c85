use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{METERS_PER_TASK, Selection};
use crate::Matrix;

pub struct DailyMeans {
    /// Meters x times of day. NaN where no day has a reading.
    pub means: Vec<f32>,
    /// Meters x days: the sum of the readings that `counts` counts.
    pub sums: Vec<f32>,
    pub counts: Vec<i32>,
}

pub fn daily_means(kwh: Matrix<f32>, columns: Matrix<i64>) -> DailyMeans {
    let days = Selection::new(columns, kwh.columns());
    let mut means = vec![f32::NAN; kwh.rows() * days.width()];
    let mut sums = vec![0.0; kwh.rows() * days.len()];
    let mut counts = vec![0; sums.len()];
    if !means.is_empty() && !sums.is_empty() {
        let by_day = METERS_PER_TASK * days.len();
        let by_time = METERS_PER_TASK * days.width();
        (means.par_chunks_mut(by_time), sums.par_chunks_mut(by_day), counts.par_chunks_mut(by_day))
            .into_par_iter()
            .enumerate()
            .for_each(|(task, (means, sums, counts))| {
                let first = task * METERS_PER_TASK;
                Arch::new().dispatch(Task { kwh, first, days: &days, means, sums, counts })
            });
    }
    DailyMeans { means, sums, counts }
}

struct Task<'a> {
    kwh: Matrix<'a, f32>,
    first: usize,
    days: &'a Selection<'a>,
    means: &'a mut [f32],
    sums: &'a mut [f32],
    counts: &'a mut [i32],
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        const LANES: usize = 8;
        let (count, width) = (self.days.len(), self.days.width());
        let mut spare = vec![0.0; width];
        let mut totals = vec![[0.0f64; LANES]; width.div_ceil(LANES)];
        let mut seen = vec![[0i32; LANES]; totals.len()];
        for (index, means) in self.means.chunks_mut(width).enumerate() {
            totals.fill([0.0; LANES]);
            seen.fill([0; LANES]);
            for day in 0..count {
                let readings = self.days.get(self.kwh.row(self.first + index), day, &mut spare);
                let (whole, rest) = readings.as_chunks::<LANES>();
                let mut last = [f32::NAN; LANES];
                if !rest.is_empty() {
                    last[..rest.len()].copy_from_slice(rest);
                }
                let (mut sum, mut present) = ([0.0f32; LANES], [0i32; LANES]);
                for (group, (totals, seen)) in totals.iter_mut().zip(&mut seen).enumerate() {
                    let values = *whole.get(group).unwrap_or(&last);
                    for lane in 0..LANES {
                        let known = !values[lane].is_nan();
                        let value = if known { values[lane] } else { 0.0 };
                        totals[lane] += f64::from(value);
                        seen[lane] += i32::from(known);
                        sum[lane] += value;
                        present[lane] += i32::from(known);
                    }
                }
                self.sums[index * count + day] = sum.iter().sum();
                self.counts[index * count + day] = present.iter().sum();
            }
            for ((mean, total), &seen) in means.iter_mut().zip(totals.as_flattened()).zip(seen.as_flattened())
            {
                *mean = (total / f64::from(seen)) as f32;
            }
        }
    }
}
