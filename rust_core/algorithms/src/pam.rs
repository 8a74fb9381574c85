//! Weighted k-medoids: the k points that minimise `sum_i w_i min_m d(i, m)`.
//!
//! The search swaps a medoid for another point as soon as that pays, and ends where no single swap
//! does (Schubert and Rousseeuw 2021, "Fast and eager k-medoids clustering").

mod assignment;
mod euclidean;
mod near_pairs;
mod neighbourhood;
mod precomputed;
mod relaxation;
mod screening;
mod search;
mod seeding;

use rayon::prelude::*;

use crate::{Error, Matrix, Result, require};
use assignment::{Assignment, Nearest};
use near_pairs::NearPairs;

/// Fewer points than this are searched several times, in about the time that this many take once.
const SMALL: usize = 1500;
const MOST_TRIES: usize = 8;
/// Points per cluster that pay for each draw compared.
const POINTS_PER_DRAW: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Partition {
    pub medoids: Vec<i64>,
    /// Positions in `medoids`. A medoid always has its own label, even if it duplicates another.
    pub labels: Vec<i32>,
    pub loss: f64,
}

/// Where the search gets its distances from.
trait Space: Sync {
    /// The distance from `point` to every point.
    fn distances_from(&self, point: usize, distances: &mut [f64]);

    /// The two nearest medoids of each of `points`, at the distances that `distances_from` gives.
    fn nearest(&self, points: &[usize], medoids: &[usize]) -> Vec<Nearest>;

    /// Up to as many distinct points that are likely to be better medoids, if the space has a cheap way.
    fn relax(&self, _assignment: &Assignment) -> Option<Vec<usize>> {
        None
    }

    /// The change in loss of each candidate's best swap. Rounding may only lower it.
    fn screen(&self, assignment: &Assignment, candidates: &[usize]) -> Vec<f64>;
}

/// Clusters rows by Euclidean distance, with no full matrix of distances.
pub fn pam(points: Matrix<f32>, weights: &[f64], k: usize, seed: u64, start: &[i64]) -> Result<Partition> {
    let problem = Problem::new(points.rows(), weights, k, start)?;
    let space = euclidean::Euclidean::new(points)?;
    if start.is_empty() && NearPairs::pay(points.rows(), k, space.dimensions) {
        let drawn = seeding::seed(&space, &problem.weights, k, &[], seed);
        if let Some(pairs) = NearPairs::new(&space, &drawn) {
            return Ok(problem.solve(&pairs, space.unit, seed));
        }
    }
    Ok(problem.solve(&space, space.unit, seed))
}

/// Clusters by a symmetric matrix of distances, which need not obey the triangle inequality.
pub fn pam_precomputed(
    distances: Matrix<f64>,
    weights: &[f64],
    k: usize,
    seed: u64,
    start: &[i64],
) -> Result<Partition> {
    let problem = Problem::new(distances.rows(), weights, k, start)?;
    Ok(problem.solve(&precomputed::Precomputed::new(distances)?, 1.0, seed))
}

struct Problem {
    /// At most 1, so that single-precision sums cannot overflow.
    weights: Vec<f64>,
    heaviest: f64,
    k: usize,
    start: Vec<usize>,
}

impl Problem {
    fn new(n: usize, weights: &[f64], k: usize, start: &[i64]) -> Result<Self> {
        require(n > 0, Error::Shape, "there are no points to cluster")?;
        require(i32::try_from(n).is_ok(), Error::Shape, "there are too many points to label")?;
        require(weights.len() == n, Error::Shape, "there must be one weight for each point")?;
        let possible = (1..=n).contains(&k);
        require(possible, Error::Value, &format!("the number of clusters must be from 1 to the {n} points"))?;
        let valid = weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0);
        require(valid, Error::Value, "weights must be finite and not negative")?;
        let heaviest = weights.iter().copied().fold(0.0, f64::max);
        require(heaviest > 0.0, Error::Value, "at least one weight must be above zero")?;
        require(start.len() <= k, Error::Shape, "there are more starting medoids than clusters")?;
        let mut unused = vec![true; n];
        let mut claim = |row: usize| unused.get_mut(row).is_some_and(std::mem::take);
        let distinct = start.iter().all(|&row| usize::try_from(row).is_ok_and(&mut claim));
        require(distinct, Error::Value, "the starting medoids must be distinct rows")?;
        Ok(Self {
            weights: weights.iter().map(|weight| weight / heaviest).collect(),
            heaviest,
            k,
            start: start.iter().map(|&row| row as usize).collect(),
        })
    }

    fn solve(&self, space: &impl Space, unit: f64, seed: u64) -> Partition {
        // Inside the pool, a short parallel step need not put its caller to sleep.
        let assignment = rayon::scope(|_| match self.start.is_empty() {
            true => self.best_of_several(space, seed),
            false => search::descend(space, seeding::seed(space, &self.weights, self.k, &self.start, seed)),
        });
        let mut labels: Vec<i32> = assignment.nearest.iter().map(|near| near.label as i32).collect();
        for (label, &medoid) in assignment.medoids.iter().enumerate() {
            labels[medoid] = label as i32;
        }
        Partition {
            medoids: assignment.medoids.iter().map(|&medoid| medoid as i64).collect(),
            labels,
            loss: assignment.loss() * unit * self.heaviest,
        }
    }

    /// Local optima differ most when clusters are few, which is also when a second try costs least.
    fn best_of_several(&self, space: &impl Space, seed: u64) -> Assignment<'_> {
        let n = self.weights.len();
        let searches = (SMALL * SMALL / (n * n)).clamp(1, MOST_TRIES);
        let draws = (n / (POINTS_PER_DRAW * self.k)).clamp(1, MOST_TRIES);
        let begin = |number: usize| {
            let seed = seed.wrapping_mul((searches * draws) as u64).wrapping_add(number as u64);
            let drawn = seeding::seed(space, &self.weights, self.k, &[], seed);
            let relaxed =
                space.relax(&drawn).map(|start| seeding::seed(space, &self.weights, self.k, &start, seed));
            relaxed.unwrap_or(drawn)
        };
        least_loss(searches, |search| {
            search::descend(space, least_loss(draws, |draw| begin(search * draws + draw)))
        })
    }
}

fn least_loss<'a>(tries: usize, attempt: impl Fn(usize) -> Assignment<'a> + Sync) -> Assignment<'a> {
    let attempts = (0..tries).into_par_iter().map(|number| (number, attempt(number)));
    let best = attempts.min_by(|(i, a), (j, b)| a.loss().total_cmp(&b.loss()).then(i.cmp(j)));
    best.expect("there is at least one try").1
}
