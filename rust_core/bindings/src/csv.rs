use loadkin_algorithms::csv;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix};

/// A buffer, and how much of it the lines fill.
#[pyfunction]
fn csv_lines<'py>(
    py: Python<'py>,
    meters: Vec<String>,
    times: &[u8],
    kwh: PyReadonlyArray2<'py, f32>,
) -> PyResult<(Bound<'py, PyArray1<u8>>, usize)> {
    let meters: Vec<_> = meters.iter().map(String::as_bytes).collect();
    let buffer = PyArray1::<u8>::zeros(py, csv::most_bytes(&meters, kwh.shape()[1]), false);
    let (mut borrowed, kwh) = (buffer.readwrite(), matrix(&kwh)?);
    let out = borrowed.as_slice_mut()?;
    let length = detached(py, || csv::lines(&meters, times, kwh, out))?;
    Ok((buffer.clone(), length))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(csv_lines, module)?)
}
