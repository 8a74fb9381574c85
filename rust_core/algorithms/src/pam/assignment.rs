//! Each point's two nearest medoids, from which the effect of any swap follows.

use super::Space;

/// A swap must save this share of the loss, so that rounding cannot make the search cycle.
const LEAST_SAVING: f64 = 1e-11;

#[derive(Clone, Copy)]
pub struct Nearest {
    pub label: u32,
    pub second_label: u32,
    pub distance: f64,
    /// Infinite while there is only one medoid.
    pub second_distance: f64,
}

impl Nearest {
    pub const NONE: Self =
        Self { label: 0, second_label: 0, distance: f64::INFINITY, second_distance: f64::INFINITY };

    /// The two smallest of the distances to each medoid.
    #[inline(always)]
    pub fn among(distances: impl Iterator<Item = f64>) -> Self {
        let mut near = Self::NONE;
        distances.enumerate().for_each(|(label, distance)| near.offer(label as u32, distance));
        near
    }

    #[inline(always)]
    fn offer(&mut self, label: u32, distance: f64) {
        if distance < self.second_distance {
            (self.second_label, self.second_distance) = (label, distance);
            if distance < self.distance {
                (self.second_label, self.second_distance) = (self.label, self.distance);
                (self.label, self.distance) = (label, distance);
            }
        }
    }
}

pub struct Swap {
    /// The label of the medoid that leaves.
    pub label: usize,
    pub change: f64,
}

pub struct Assignment<'a> {
    pub weights: &'a [f64],
    pub medoids: Vec<usize>,
    pub is_medoid: Vec<bool>,
    pub nearest: Vec<Nearest>,
}

impl<'a> Assignment<'a> {
    pub fn new(weights: &'a [f64]) -> Self {
        let n = weights.len();
        Self { weights, medoids: Vec::new(), is_medoid: vec![false; n], nearest: vec![Nearest::NONE; n] }
    }

    pub fn loss(&self) -> f64 {
        self.nearest.iter().zip(self.weights).map(|(near, weight)| weight * near.distance).sum()
    }

    /// The least saving that is worth a swap.
    pub fn tolerance(&self) -> f64 {
        LEAST_SAVING * self.loss()
    }

    /// The points of each cluster.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut sizes = vec![0; self.medoids.len()];
        self.nearest.iter().for_each(|near| sizes[near.label as usize] += 1);
        let mut members: Vec<_> = sizes.into_iter().map(Vec::with_capacity).collect();
        for (point, near) in self.nearest.iter().enumerate() {
            members[near.label as usize].push(point);
        }
        members
    }

    /// Makes `point`, which lies at `distances`, one more medoid.
    pub fn add(&mut self, point: usize, distances: &[f64]) {
        let label = self.medoids.len() as u32;
        self.medoids.push(point);
        self.is_medoid[point] = true;
        self.nearest.iter_mut().zip(distances).for_each(|(near, &distance)| near.offer(label, distance));
    }

    /// The best swap for a candidate that lies at `distances`.
    pub fn best_swap(&self, distances: &[f64]) -> Swap {
        // Points that prefer the candidate gain whichever medoid leaves. The others lose only if theirs does.
        let mut gain = 0.0;
        let mut losses = vec![0.0; self.medoids.len()];
        for ((near, weight), &distance) in self.nearest.iter().zip(self.weights).zip(distances) {
            let kept = lesser(distance, near.distance);
            gain += weight * (near.distance - kept);
            losses[near.label as usize] += weight * (lesser(distance, near.second_distance) - kept);
        }
        let label = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
        Swap { label, change: losses[label] - gain }
    }

    /// Puts `point`, which lies at `distances`, in place of the medoid with `label`.
    pub fn swap(&mut self, space: &impl Space, label: usize, point: usize, distances: &[f64]) {
        self.is_medoid[self.medoids[label]] = false;
        self.is_medoid[point] = true;
        self.medoids[label] = point;
        let label = label as u32;
        let mut orphans = Vec::new();
        for (index, (near, &distance)) in self.nearest.iter_mut().zip(distances).enumerate() {
            if near.label != label && near.second_label != label {
                near.offer(label, distance);
            } else if distance < near.second_distance {
                // Every third medoid is at least as far as the second was, so none needs looking up.
                let (other, to_other) = match near.label == label {
                    true => (near.second_label, near.second_distance),
                    false => (near.label, near.distance),
                };
                *near = Nearest { label: other, distance: to_other, ..Nearest::NONE };
                near.offer(label, distance);
            } else {
                orphans.push(index);
            }
        }
        for (&orphan, near) in orphans.iter().zip(space.nearest(&orphans, &self.medoids)) {
            self.nearest[orphan] = near;
        }
    }
}

/// One instruction, where `f64::min` spends more on NaN.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
