use loadkin_algorithms::json_lines::read;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{detached, slice};

#[pyfunction]
fn json_columns<'py>(
    py: Python<'py>,
    block: PyReadonlyArray1<'py, u8>,
    keys: Vec<String>,
    wanted: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let block = slice(&block)?;
    let table = detached(py, || Ok(read(block, &keys, wanted)))?;
    let columns: Vec<_> = (table.columns.into_iter())
        .map(|one| (one.codes.into_pyarray(py), one.offsets.into_pyarray(py), one.bytes.into_pyarray(py)))
        .collect();
    let (lines, malformed) = (table.lines.into_pyarray(py), table.malformed.into_pyarray(py));
    Ok((columns, lines, malformed, table.line_count, table.new_keys).into_pyobject(py)?.into_any())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(json_columns, module)?)
}
