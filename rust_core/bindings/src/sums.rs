use loadkin_algorithms::sums;
use numpy::ndarray::Array2;
use numpy::{
    IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix, rows_mut, slice};

#[pyfunction]
fn add_by_group<'py>(
    py: Python<'py>,
    mut totals: PyReadwriteArray2<f64>,
    kwh: PyReadonlyArray2<f32>,
    groups: PyReadonlyArray1<i32>,
) -> PyResult<Bound<'py, PyArray2<i32>>> {
    let (kwh, groups) = (matrix(&kwh)?, slice(&groups)?);
    let totals = rows_mut(&mut totals, kwh.columns())?;
    let gaps = detached(py, || sums::add_by_group(totals, kwh, groups))?;
    Ok(Array2::from(gaps).into_pyarray(py))
}

#[pyfunction]
fn add_gap_profiles(
    py: Python<'_>,
    mut signed: PyReadwriteArray2<f64>,
    mut absolute: PyReadwriteArray2<f64>,
    gaps: PyReadonlyArray2<i32>,
    groups: PyReadonlyArray1<i32>,
    profiles: PyReadonlyArray2<f32>,
    time_of_day: PyReadonlyArray1<i32>,
) -> PyResult<()> {
    let width = time_of_day.len();
    let (signed, absolute) = (rows_mut(&mut signed, width)?, rows_mut(&mut absolute, width)?);
    let (gaps, profiles) = (matrix(&gaps)?, matrix(&profiles)?);
    let (groups, time_of_day) = (slice(&groups)?, slice(&time_of_day)?);
    detached(py, || sums::add_gap_profiles(signed, absolute, gaps, groups, profiles, time_of_day))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(add_by_group, module)?)?;
    module.add_function(wrap_pyfunction!(add_gap_profiles, module)?)
}
