//! Weighted k-medoids: the k points that minimise `sum_i w_i min_m d(i, m)`.
//!
//! The search swaps a medoid for another point as soon as that pays, and ends where no single swap
//! does (Schubert and Rousseeuw 2021, "Fast and eager k-medoids clustering").

mod euclidean;
mod near_pairs;
mod nearest;
mod precomputed;
mod screening;
mod search;
mod seeding;
mod sketch;
mod space;
mod swaps;

use rayon::prelude::*;

use crate::{Error, Matrix, Result, require};
use nearest::{Nearest, loss, nearest, weighted};
use search::descend;
use seeding::{draw, thin};
use space::Space;

/// Fewer points than this are searched several times, in about the time that this many take once.
const SMALL: usize = 1500;
const MOST_TRIES: usize = 8;
/// Points per cluster that pay for each draw compared.
const POINTS_PER_DRAW: usize = 64;
/// A head start uses at most one point in this many, and at most this many for each cluster.
const SAMPLE_SHARE: usize = 5;
const SAMPLE_PER_CLUSTER: usize = 48;

#[derive(Debug, PartialEq)]
pub struct Partition {
    pub medoids: Vec<i64>,
    /// Positions in `medoids`. A medoid always has its own label, even if it duplicates another.
    pub labels: Vec<i32>,
    pub loss: f64,
}

/// Clusters rows by Euclidean distance, with no full matrix of distances.
pub fn pam(points: Matrix<f32>, weights: &[f64], k: usize, seed: u64, start: &[i64]) -> Result<Partition> {
    let problem = Problem::new(points.rows(), weights, k, start)?;
    let (space, rows) = euclidean::Euclidean::new(points)?;
    Ok(problem.solve(&space, &rows, space.unit, seed))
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
    let space = precomputed::Precomputed::new(distances)?;
    Ok(problem.solve(&space, &(0..distances.rows() as u32).collect::<Vec<_>>(), space.unit, seed))
}

struct Problem<'a> {
    weights: &'a [f64],
    heaviest: f64,
    k: usize,
    start: &'a [i64],
}

/// Medoids, and each point's nearest ones.
type Solution = (Vec<u32>, Vec<Nearest>);

impl<'a> Problem<'a> {
    fn new(n: usize, weights: &'a [f64], k: usize, start: &'a [i64]) -> Result<Self> {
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
        Ok(Self { weights, heaviest, k, start })
    }

    /// `rows` holds the row of each of the space's points.
    fn solve(&self, space: &impl Space, rows: &[u32], unit: f64, seed: u64) -> Partition {
        let mut points = vec![0; rows.len()];
        rows.iter().zip(0..).for_each(|(&row, point)| points[row as usize] = point);
        // Weights are at most 1, so that single-precision sums cannot overflow.
        let weights: Vec<f32> =
            rows.iter().map(|&row| (self.weights[row as usize] / self.heaviest) as f32).collect();
        let start: Vec<u32> = self.start.iter().map(|&row| points[row as usize]).collect();
        // Inside the pool, a short parallel step need not put its caller to sleep.
        let (medoids, nearest) = rayon::scope(|_| match start.is_empty() {
            true => best_of_several(space, &weights, self.k, seed),
            false => {
                let mut medoids = draw(space, &weights, self.k, &start, seed);
                let nearest = descend(space, &weights, &mut medoids);
                (medoids, nearest)
            }
        });
        let medoids: Vec<i64> = medoids.iter().map(|&medoid| rows[medoid as usize].into()).collect();
        let mut labels: Vec<i32> = points.iter().map(|&point| nearest[point as usize].label as i32).collect();
        medoids.iter().zip(0..).for_each(|(&medoid, label)| labels[medoid as usize] = label);
        Partition { medoids, labels, loss: loss(&nearest, &weights) * unit * self.heaviest }
    }
}

/// Local optima differ most when clusters are few, which is also when a second try costs least.
fn best_of_several(space: &impl Space, weights: &[f32], k: usize, seed: u64) -> Solution {
    let n = weights.len();
    let searches = (SMALL * SMALL / (n * n)).clamp(1, MOST_TRIES);
    let draws = (n / (POINTS_PER_DRAW * k)).clamp(1, MOST_TRIES);
    let points: Vec<u32> = (0..n as u32).collect();
    least_loss(weights, searches, |search| {
        let begin = |number: usize| {
            let number = (search * draws + number) as u64;
            head_start(space, weights, k, seed.wrapping_mul((searches * draws) as u64).wrapping_add(number))
        };
        let assigned = |number| {
            let medoids = begin(number);
            let nearest = nearest(space, &points, &medoids);
            (medoids, nearest)
        };
        let mut medoids = if draws == 1 { begin(0) } else { least_loss(weights, draws, assigned).0 };
        let nearest = descend(space, weights, &mut medoids);
        (medoids, nearest)
    })
}

/// The medoids of a sample, or a mere draw where clusters are too small for that.
fn head_start(space: &impl Space, weights: &[f32], k: usize, seed: u64) -> Vec<u32> {
    let counts = thin(weights, (weights.len() / SAMPLE_SHARE).min(SAMPLE_PER_CLUSTER * k), seed);
    let sample = weighted(&counts);
    if sample.len() < 4 * k {
        return draw(space, weights, k, &[], seed);
    }
    let counts: Vec<f32> = sample.iter().map(|&point| counts[point as usize]).collect();
    let space = space.subset(&sample);
    let mut medoids = draw(&space, &counts, k, &[], seed);
    descend(&space, &counts, &mut medoids);
    medoids.iter().map(|&medoid| sample[medoid as usize]).collect()
}

fn least_loss(weights: &[f32], tries: usize, attempt: impl Fn(usize) -> Solution + Sync) -> Solution {
    let attempts = (0..tries).into_par_iter().map(|number| (number, attempt(number)));
    let best =
        attempts.min_by(|(i, a), (j, b)| loss(&a.1, weights).total_cmp(&loss(&b.1, weights)).then(i.cmp(j)));
    best.expect("there is at least one try").1
}
