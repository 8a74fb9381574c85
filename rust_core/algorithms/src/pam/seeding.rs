//! Random draws: of the first medoids, and of samples of the points.

use super::nearest::nearest;
use super::space::{LANES, Panel, Space, lesser};

/// SplitMix64, written out so that a seed keeps its meaning across versions of dependencies.
struct Random(u64);

impl Random {
    /// Uniform on [0, 1).
    fn share(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// Takes `start`, in its order, and draws the rest of the `k` medoids, each with a chance in proportion to the
/// loss that a point causes.
pub fn draw(space: &impl Space, weights: &[f32], k: usize, start: &[u32], seed: u64) -> Vec<u32> {
    let (mut random, mut medoids) = (Random(seed), start.to_vec());
    if start.len() == k {
        return medoids;
    }
    let points: Vec<u32> = (0..weights.len() as u32).collect();
    let mut gaps: Vec<f32> = nearest(space, &points, start).iter().map(|near| near.distance).collect();
    let mut distances = vec![[0.0; LANES]; points.len()];
    while medoids.len() < k {
        medoids.iter().for_each(|&medoid| gaps[medoid as usize] = 0.0);
        let mut total = 0.0;
        let add = |(&gap, &weight): (&f32, &f32)| {
            total += f64::from(gap) * f64::from(weight);
            total
        };
        let running: Vec<f64> = gaps.iter().zip(weights).map(add).collect();
        if total == 0.0 {
            // Only duplicates of medoids and weightless points are left.
            let spare: Vec<u32> = (0..k as u32).filter(|point| !medoids.contains(point)).collect();
            return [medoids, spare].concat()[..k].to_vec();
        }
        // A panel is drawn at once. Each of its points is kept with the chance that the earlier ones leave it.
        let drawn = [(); LANES].map(|()| (1.0 - random.share()) * total);
        let drawn = drawn.map(|at| running.partition_point(|&sum| sum < at) as u32);
        space.distances(&Panel::new(space, &drawn), &points, &mut distances);
        for (lane, gap) in drawn.map(|point| f64::from(gaps[point as usize])).into_iter().enumerate() {
            if medoids.len() < k && random.share() * gap < f64::from(gaps[drawn[lane] as usize]) {
                medoids.push(drawn[lane]);
                gaps.iter_mut().zip(&distances).for_each(|(gap, to)| *gap = lesser(*gap, to[lane]));
                gaps[drawn[lane] as usize] = 0.0;
            }
        }
    }
    medoids
}

/// New weights that count how often each point is met in `count` equal steps through the old ones.
pub fn thin(weights: &[f32], count: usize, seed: u64) -> Vec<f32> {
    let per_weight = count as f64 / weights.iter().copied().map(f64::from).sum::<f64>();
    let mut passed = Random(seed).share();
    let met = |&weight: &f32| {
        let before = passed as u64;
        passed += f64::from(weight) * per_weight;
        (passed as u64 - before) as f32
    };
    weights.iter().map(met).collect()
}
