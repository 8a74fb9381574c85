//! The eager swap search, on lists of near pairs.
//!
//! A medoid beyond a point's radius counts as lying at the radius. That can only flatter a swap, so none that
//! pays is missed. A swap that leaves a point with no medoid within its radius widens the radius, and is undone
//! if it then turns out not to pay.

use rayon::prelude::*;

use super::near_pairs::{NearPairs, Pair};
use super::nearest::{Nearest, nearest, removal_costs, tolerance, weighted};
use super::space::{Space, greater, lesser};

/// Between sweeps over all candidates, the search settles among the best one in this many.
const HOPEFUL: usize = 16;
/// A bound on the relative rounding of what a medoid's points lose without it.
const ROUNDING: f64 = 1e-13;

/// Swaps `medoids`, which leave the points at `start`, until no swap for a candidate pays.
///
/// None if it had to stop early, because that takes more than `most` pairs.
pub fn settle(
    space: &impl Space,
    weights: &[f32],
    start: &[Nearest],
    medoids: &mut [u32],
    candidates: &[u32],
    most: usize,
) -> Option<()> {
    let (n, k) = (weights.len(), medoids.len());
    let mut candidates = [candidates, medoids].concat();
    candidates.sort_unstable();
    candidates.dedup();
    let mut search = Search {
        space,
        weights,
        pairs: NearPairs::new(space, n, &candidates, most),
        places: medoids.iter().map(|medoid| candidates.partition_point(|other| other < medoid)).collect(),
        candidates,
        medoids,
        within: vec![Vec::new(); n],
        nearest: vec![Nearest::default(); n],
        removal: vec![0.0; k + 1],
        tolerance: 0.0,
    };
    search.widen(&weighted(weights), |point| start[point].radius)?;
    while search.sweep()? {}
    Some(())
}

struct Search<'a, S> {
    space: &'a S,
    weights: &'a [f32],
    pairs: NearPairs,
    candidates: Vec<u32>,
    medoids: &'a mut [u32],
    /// Each medoid's place among the candidates.
    places: Vec<usize>,
    /// The medoids within each point's radius. A point with none has the label k.
    within: Vec<Vec<Pair>>,
    nearest: Vec<Nearest>,
    removal: Vec<f64>,
    tolerance: f64,
}

impl<S: Space> Search<'_, S> {
    /// Judges all candidates in parallel, then tries the best one by one. Says whether anything changed.
    fn sweep(&mut self) -> Option<bool> {
        self.tolerance = tolerance(&self.nearest, self.weights);
        self.removal = removal_costs(&self.nearest, self.weights, self.removal.len());
        self.removal.iter_mut().for_each(|cost| *cost *= 1.0 - ROUNDING);
        let places = (0..self.candidates.len()).into_par_iter().with_min_len(64);
        let mut ranked: Vec<_> =
            places.map_init(Vec::new, |losses, place| (self.judge(place, losses), place)).collect();
        // A medoid, or the copy of one, changes nothing in its own place, which would pass for nearly paying.
        ranked.retain(|&(change, _)| change.abs() > self.tolerance);
        let paying = ranked.iter().filter(|(change, _)| *change < 0.0).count();
        let hopeful = paying.max(ranked.len() / HOPEFUL);
        if paying == 0 {
            return Some(false);
        }
        ranked.select_nth_unstable_by(hopeful - 1, |a, b| a.0.total_cmp(&b.0));
        ranked.truncate(hopeful);
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut losses, mut changed, mut calm) = (Vec::new(), false, 0);
        for &(_, place) in ranked.iter().cycle() {
            calm += 1;
            if self.judge(place, &mut losses) < -self.tolerance {
                let label = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
                if self.try_swap(label, place)? {
                    (changed, calm) = (true, 0);
                }
            }
            if calm == hopeful {
                break;
            }
        }
        Some(changed)
    }

    /// The change in loss of a candidate's best swap. Leaves what each medoid's points would lose in `losses`.
    fn judge(&self, place: usize, losses: &mut Vec<f64>) -> f64 {
        losses.clone_from(&self.removal);
        losses.pop();
        let mut gain = 0.0;
        for &(point, distance) in &self.pairs.lists[place] {
            let (near, weight) = (self.nearest[point as usize], f64::from(self.weights[point as usize]));
            let kept = f64::from(greater(distance, near.distance));
            gain += weight * (kept - f64::from(distance));
            losses[near.label as usize] -= weight * greater(f64::from(near.second) - kept, 0.0);
        }
        let (groups, rest) = losses.as_chunks::<8>();
        let least =
            groups.iter().fold([f64::INFINITY; 8], |a, b| std::array::from_fn(|i| lesser(a[i], b[i])));
        least.iter().chain(rest).copied().fold(f64::INFINITY, lesser) - gain
    }

    /// Says whether the swap was made or any radius grew.
    fn try_swap(&mut self, label: usize, place: usize) -> Option<bool> {
        let leaving = self.places[label];
        if self.places.contains(&place) {
            return Some(false);
        }
        let mut change = self.replace(label, place);
        let left = self.pairs.lists[leaving].iter().map(|pair| pair.0);
        let mut stranded: Vec<u32> = left.filter(|&point| self.within[point as usize].is_empty()).collect();
        if !stranded.is_empty() {
            stranded.sort_unstable();
            let medoids: Vec<u32> = self.places.iter().map(|&place| self.candidates[place]).collect();
            let found = nearest(self.space, &stranded, &medoids);
            change += self.widen(&stranded, |point| {
                found[stranded.partition_point(|&other| (other as usize) < point)].radius
            })?;
        }
        if change < -self.tolerance {
            self.medoids[label] = self.candidates[place];
            return Some(true);
        }
        self.replace(label, leaving);
        Some(!stranded.is_empty())
    }

    /// Gives `label` to the candidate at `place`. Returns the change in loss, as `widen` and `assign` do.
    fn replace(&mut self, label: usize, place: usize) -> f64 {
        let leaving = std::mem::replace(&mut self.places[label], place);
        for &(point, _) in &self.pairs.lists[leaving] {
            self.within[point as usize].retain(|pair| pair.0 != label as u32);
        }
        self.enter(label, 0);
        let touched = [leaving, place].map(|place| self.pairs.lists[place].as_slice()).concat();
        touched.iter().map(|pair| self.assign(pair.0 as usize)).sum()
    }

    fn widen(&mut self, points: &[u32], radius: impl Fn(usize) -> f32 + Sync) -> Option<f64> {
        let known: Vec<usize> = self.places.iter().map(|&place| self.pairs.lists[place].len()).collect();
        self.pairs.widen(self.space, points, radius)?;
        known.into_iter().enumerate().for_each(|(label, known)| self.enter(label, known));
        Some(points.iter().map(|&point| self.assign(point as usize)).sum())
    }

    fn assign(&mut self, point: usize) -> f64 {
        let (radius, weight) = (self.pairs.radii[point], self.weights[point]);
        let mut near = Nearest { label: self.places.len() as u32, distance: radius, second: radius, radius };
        for &(label, distance) in &self.within[point] {
            near.label = if distance <= near.distance { label } else { near.label };
            near.second = lesser(near.second, greater(near.distance, distance));
            near.distance = lesser(near.distance, distance);
        }
        let before = std::mem::replace(&mut self.nearest[point], near);
        self.removal[before.label as usize] -= before.detour(weight);
        self.removal[near.label as usize] += near.detour(weight);
        f64::from(weight) * (f64::from(near.distance) - f64::from(before.distance))
    }

    /// Tells the points of a medoid's list, after the first `known`, that it lies within their radius.
    fn enter(&mut self, label: usize, known: usize) {
        for &(point, distance) in &self.pairs.lists[self.places[label]][known..] {
            self.within[point as usize].push((label as u32, distance));
        }
    }
}
