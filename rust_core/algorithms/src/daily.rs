//! Statistics by time of day. `columns` is days x times of day, and picks from each row of `kwh`.
//! NaN and a column outside the readings are gaps.

mod households;
mod loads;
mod means;
mod medians;
mod random;
mod rank;
mod selection;
mod splits;

pub use households::{Calendar, Homes, draw_readings};
pub use loads::{LOADS, LoadTimes, weekly_loads};
pub use means::{DailyMeans, daily_means};
pub use medians::{daily_medians, daily_quantiles};
pub(crate) use selection::Selection;
pub use splits::split_medians;

/// Meters that one thread takes at a time.
const METERS_PER_TASK: usize = 32;
