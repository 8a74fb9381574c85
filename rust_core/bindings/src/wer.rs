use loadkin_algorithms::wer;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix};

#[pyfunction]
fn wer_scales(py: Python<'_>, length: isize) -> PyResult<Bound<'_, PyArray1<f64>>> {
    Ok(detached(py, || wer::scales(length.max(0) as usize))?.into_pyarray(py))
}

#[pyfunction]
fn wer_squared<'py>(
    py: Python<'py>,
    curves: PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let curves = matrix(&curves)?;
    detached(py, || wer::wer_squared(curves))?.into_pyarray(py).reshape([curves.rows(); 2])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(wer_scales, module)?)?;
    module.add_function(wrap_pyfunction!(wer_squared, module)?)
}
