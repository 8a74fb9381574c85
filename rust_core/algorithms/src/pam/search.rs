//! The order in which swaps are tried.
//!
//! Candidates are screened a batch at a time, in parallel, and the hopeful ones are then confirmed
//! one by one. Few points make good medoids, so after each sweep over all of them the search settles
//! among the best before it pays for another sweep. No step depends on the number of threads.

use super::{Assignment, Space};

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

/// Swaps until no single swap lowers the loss.
pub fn descend(space: &impl Space, assignment: &mut Assignment) {
    let n = assignment.weights.len();
    let mut search = Search {
        space,
        assignment,
        swaps: 0,
        changes: vec![0.0; n],
        screened_at: vec![usize::MAX; n],
        distances: vec![0.0; n],
        batch: (n / knob("BATCH", 8.0) as usize).max(64),
    };
    let everyone: Vec<usize> = (0..n).collect();
    let t = std::time::Instant::now();
    let trace = knob("TRACE", 0.0) > 0.0;
    while search.sweep(&everyone) {
        if trace {
            eprintln!("full {:?} {} {}", t.elapsed(), search.swaps, search.assignment.loss());
        }
        let shortlist = search.shortlist();
        while search.sweep(&shortlist) {}
        if trace {
            eprintln!("short {:?} {} {}", t.elapsed(), search.swaps, search.assignment.loss());
        }
    }
}

struct Search<'a, 'w, S> {
    space: &'a S,
    assignment: &'a mut Assignment<'w>,
    swaps: usize,
    /// Each point's change in loss when it was last screened, and the count of swaps at that time.
    changes: Vec<f64>,
    screened_at: Vec<usize>,
    distances: Vec<f64>,
    batch: usize,
}

impl<S: Space> Search<'_, '_, S> {
    /// Tries each candidate once. Says whether anything moved.
    fn sweep(&mut self, candidates: &[usize]) -> bool {
        let before = self.swaps;
        let mut due: Vec<usize> =
            candidates.iter().copied().filter(|&c| self.screened_at[c] != before).collect();
        // Neighbours in a batch can skip the same far clusters.
        due.sort_by_key(|&candidate| self.assignment.nearest[candidate].label);
        for batch in due.chunks(self.batch) {
            let batch: Vec<usize> =
                batch.iter().copied().filter(|&c| !self.assignment.is_medoid[c]).collect();
            for (&candidate, change) in batch.iter().zip(self.space.screen(self.assignment, &batch)) {
                (self.changes[candidate], self.screened_at[candidate]) = (change, self.swaps);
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
                let leaver = self.assignment.medoids[swap.label];
                self.changes[leaver] = f64::NEG_INFINITY;
                self.assignment.swap(self.space, swap.label, candidate, &self.distances);
                self.swaps += 1;
            }
        }
    }

    /// The medoids and the most hopeful points of each cluster.
    fn shortlist(&self) -> Vec<usize> {
        let mut shortlist = Vec::new();
        for mut members in self.assignment.members() {
            members.sort_by(|&a, &b| self.changes[a].total_cmp(&self.changes[b]));
            members.truncate(2 + members.len() / knob("SHORT", 16.0) as usize);
            shortlist.extend(members);
        }
        shortlist
    }
}
