//! Python bindings. Each one borrows its arrays, releases the GIL and calls one kernel.

use pyo3::prelude::*;

mod arrays;
mod buckets;
mod columns;
mod csv;
mod daily;
mod energies;
mod messages;
mod order;
mod pam;
mod runs;
mod screening;
mod sums;
mod wer;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    buckets::register(module)?;
    columns::register(module)?;
    csv::register(module)?;
    daily::register(module)?;
    energies::register(module)?;
    messages::register(module)?;
    order::register(module)?;
    pam::register(module)?;
    runs::register(module)?;
    screening::register(module)?;
    sums::register(module)?;
    wer::register(module)
}
