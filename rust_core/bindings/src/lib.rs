//! Python bindings. Each one borrows its arrays, releases the GIL and calls one kernel.

use pyo3::prelude::*;

mod arrays;
mod buckets;
mod csv;
mod daily;
mod energies;
mod json_lines;
mod messages;
mod pam;
mod runs;
mod screening;
mod sums;
mod wer;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    buckets::register(module)?;
    csv::register(module)?;
    daily::register(module)?;
    energies::register(module)?;
    json_lines::register(module)?;
    messages::register(module)?;
    pam::register(module)?;
    runs::register(module)?;
    screening::register(module)?;
    sums::register(module)?;
    wer::register(module)
}
