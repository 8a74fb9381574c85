//! Picks out the few meters whose further past Python must read, to look for a fault that has lasted for weeks.

use rayon::prelude::*;

use super::series::mean;
use crate::{Error, Matrix, Result, require};

/// The rows with a day that may be in Wh, or on which a small meter may have exported all the time.
/// The first readings of a day nearly always rule both out. No home's mean reading is `large`.
pub fn lasting_suspects(kwh: Matrix<f32>, midnights: &[i64], large: f32) -> Result<Vec<i64>> {
    let inside = midnights.iter().all(|column| (0..=kwh.columns() as i64).contains(column));
    require(inside && midnights.is_sorted(), Error::Shape, "the days must lie in the panel")?;
    let is_suspect = |day: &[f32]| {
        // The cast rounds without a call to the maths library.
        let has_fraction = |size: f32| size < 1e9 && (size - (size + 0.5) as i32 as f32).abs() > 0.005;
        let sizes = || day.iter().map(|value| value.abs());
        let in_wh = !sizes().any(has_fraction) && sizes().any(|size| size > large);
        let exports = day.iter().filter(|&&value| value >= 0.0).nth(day.len() / 10).is_none();
        in_wh || exports && day.iter().any(|&value| value < 0.0) && mean(sizes()) < large
    };
    let has_one = |&row: &usize| {
        midnights.windows(2).any(|day| is_suspect(&kwh.row(row)[day[0] as usize..day[1] as usize]))
    };
    Ok((0..kwh.rows()).into_par_iter().with_min_len(64).filter(has_one).map(|row| row as i64).collect())
}
