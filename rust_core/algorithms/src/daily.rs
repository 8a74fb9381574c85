//! Statistics by time of day. `columns` is days x times of day, and picks from each row of `kwh`.
//! NaN and a column outside the readings are gaps.

mod means;
mod medians;
mod selection;

pub use means::{DailyMeans, daily_means};
pub use medians::daily_medians;
pub(crate) use selection::Selection;

/// Meters that one thread takes at a time.
const METERS_PER_TASK: usize = 32;
