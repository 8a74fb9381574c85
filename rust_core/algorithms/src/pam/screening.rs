//! The best swap of every point, in one pass that stores no distances.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::nearest::{Nearest, removal_costs, weighted};
use super::space::{Balls, LANES, Lanes, Panel, Space, lesser};

/// A bound on the relative rounding of sums in single precision.
const ROUNDING: f32 = 1e-4;

/// The change in loss if each point replaced the best of the `k` medoids. Rounding errs on the low side.
pub fn screen(space: &impl Space, weights: &[f32], nearest: &[Nearest], k: usize) -> Vec<f32> {
    let (points, removal) = (weighted(weights), &removal_costs(nearest, weights, k));
    let balls = &Balls::new(space, &points, |point| nearest[point].second);
    let candidates: Vec<u32> = (0..weights.len() as u32).collect();
    let scan = |points| {
        Arch::new().dispatch(Scan {
            space,
            weights,
            nearest,
            removal,
            balls,
            panel: Panel::new(space, points),
        })
    };
    let changes: Vec<Lanes> = candidates.par_chunks(LANES).with_max_len(8).map(scan).collect();
    changes.as_flattened()[..weights.len()].to_vec()
}

struct Scan<'a, P> {
    space: &'a P,
    weights: &'a [f32],
    nearest: &'a [Nearest],
    removal: &'a [f64],
    balls: &'a Balls<'a>,
    panel: Panel,
}

impl<P: Space> WithSimd for Scan<'_, P> {
    type Output = Lanes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Lanes {
        // Points that prefer the candidate gain whichever medoid leaves. The others lose only if theirs does.
        let (mut gains, mut losses) = ([0.0; LANES], vec![([0.0; LANES], 0.0); self.removal.len()]);
        self.balls.reaching(
            self.space,
            &self.panel,
            #[inline(always)]
            |point, distances| {
                let (near, weight) = (self.nearest[point], self.weights[point]);
                let (losses, reached) = &mut losses[near.label as usize];
                *reached += near.detour(weight);
                let (zero, weight) = (simd.splat_f32s(0.0), simd.splat_f32s(weight));
                let sums = S::as_mut_simd_f32s(&mut gains).0.iter_mut().zip(S::as_mut_simd_f32s(losses).0);
                for ((gain, loss), &distance) in sums.zip(S::as_simd_f32s(distances).0) {
                    let kept = simd.min_f32s(distance, simd.splat_f32s(near.second));
                    let extra = simd.sub_f32s(kept, simd.splat_f32s(near.distance));
                    *gain = simd.negate_mul_add_e_f32s(weight, simd.min_f32s(extra, zero), *gain);
                    *loss = simd.mul_add_e_f32s(weight, simd.max_f32s(extra, zero), *loss);
                }
            },
        );
        let mut least = [f32::INFINITY; LANES];
        for ((losses, reached), removal) in losses.iter().zip(self.removal) {
            // The points that no candidate reaches move to their second medoids.
            let rest = (removal - reached) as f32;
            least.iter_mut().zip(losses).for_each(|(least, loss)| *least = lesser(*least, loss + rest));
        }
        std::array::from_fn(|lane| least[lane] - gains[lane] * (1.0 + ROUNDING))
    }
}
