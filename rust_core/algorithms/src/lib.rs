//! The numerical kernels of loadkin. Results never depend on the number of threads.

pub mod buckets;
pub mod columns;
pub mod csv;
pub mod daily;
pub mod energies;
mod error;
mod matrix;
pub mod messages;
pub mod order;
pub mod pam;
pub mod runs;
pub mod screening;
pub mod sums;
pub mod wer;

pub use error::{Error, Result, require};
pub use matrix::Matrix;
