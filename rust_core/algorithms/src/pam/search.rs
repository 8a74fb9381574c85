//! The order in which swaps are tried.
//!
//! Candidates are screened a batch at a time, in parallel, and the hopeful ones are then confirmed
//! one by one. Few points make good medoids, so the search settles among the most hopeful before it
//! pays for another sweep over all. No step depends on the number of threads.

use super::{Assignment, Space};

/// The shortlists hold one point in this many.
const CLOSE: usize = 24;
const NARROW: usize = 32;
const WIDE: usize = 3;
/// Sweeps over the points next to the medoids, before anything is known of the others.
const OPENING_SWEEPS: usize = 3;
/// Each batch has a fixed cost, but a larger one is screened against older medoids.
const BATCHES: usize = 4;
const LEAST_BATCH: usize = 512;

/// Swaps until no single swap lowers the loss.
pub fn descend<'a>(space: &impl Space, assignment: Assignment<'a>) -> Assignment<'a> {
    let n = assignment.weights.len();
    let (changes, screened_at, distances) = (vec![0.0; n], vec![None; n], vec![0.0; n]);
    let mut search = Search { space, assignment, swaps: 0, changes, screened_at, distances };
    for _ in 0..OPENING_SWEEPS {
        search.sweep(search.close());
    }
    while search.sweep(search.hopeful(1)) {
        loop {
            // A shortlist that is shorter than the list of medoids does not repay a batch.
            while n / NARROW >= search.assignment.medoids.len() && search.sweep(search.hopeful(NARROW)) {}
            if !search.sweep(search.hopeful(WIDE)) {
                break;
            }
        }
    }
    search.assignment
}

struct Search<'a, 'w, S> {
    space: &'a S,
    assignment: Assignment<'w>,
    swaps: usize,
    /// Each point's change in loss when it was last screened, and the count of swaps at that time.
    changes: Vec<f64>,
    screened_at: Vec<Option<usize>>,
    distances: Vec<f64>,
}

impl<S: Space> Search<'_, '_, S> {
    /// Tries each candidate once. Says whether anything moved.
    fn sweep(&mut self, mut candidates: Vec<usize>) -> bool {
        let before = self.swaps;
        candidates.retain(|&candidate| self.screened_at[candidate] != Some(before));
        for batch in candidates.chunks((self.changes.len() / BATCHES).max(LEAST_BATCH)) {
            let batch: Vec<usize> =
                batch.iter().copied().filter(|&c| !self.assignment.is_medoid[c]).collect();
            if batch.is_empty() {
                continue;
            }
            for (&candidate, change) in batch.iter().zip(self.space.screen(&self.assignment, &batch)) {
                (self.changes[candidate], self.screened_at[candidate]) = (change, Some(self.swaps));
            }
            self.confirm(batch);
        }
        self.swaps > before
    }

    fn confirm(&mut self, mut candidates: Vec<usize>) {
        let (before, tolerance) = (self.swaps, self.assignment.tolerance());
        candidates.retain(|&candidate| self.changes[candidate] < -tolerance);
        candidates.sort_by(|&a, &b| self.changes[a].total_cmp(&self.changes[b]));
        let homes: Vec<u32> = candidates.iter().map(|&c| self.assignment.nearest[c].label).collect();
        let mut tried = vec![false; self.assignment.medoids.len()];
        for (candidate, home) in candidates.into_iter().zip(homes) {
            // After a swap the screening is stale, and only the best of each cluster is worth a try.
            if std::mem::replace(&mut tried[home as usize], true) && self.swaps > before {
                continue;
            }
            self.space.distances_from(candidate, &mut self.distances);
            let swap = self.assignment.best_swap(&self.distances);
            if swap.change < -tolerance {
                self.assignment.swap(self.space, swap.label, candidate, &self.distances);
                self.swaps += 1;
            }
        }
    }

    /// The one point in `share` that did best when last screened. A cluster's points stay together, so
    /// that neighbours in a batch can skip the same far clusters.
    fn hopeful(&self, share: usize) -> Vec<usize> {
        let mut changes = self.changes.clone();
        let bar = *changes.select_nth_unstable_by((self.changes.len() - 1) / share, f64::total_cmp).1;
        self.assignment.members().into_iter().flatten().filter(|&point| self.changes[point] <= bar).collect()
    }

    /// The points next to each medoid.
    fn close(&self) -> Vec<usize> {
        let closest = |mut members: Vec<usize>| {
            // Floats that are not negative sort as their bits do.
            members.sort_unstable_by_key(|&point| self.assignment.nearest[point].distance.to_bits());
            members.truncate(2 + members.len() / CLOSE);
            members
        };
        self.assignment.members().into_iter().flat_map(closest).collect()
    }
}
