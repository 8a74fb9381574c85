use loadkin_algorithms::pam::{self as kernels, Partition};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix, slice};

type Found<'py> = (Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<i32>>, f64);

fn found(py: Python<'_>, partition: Partition) -> Found<'_> {
    (partition.medoids.into_pyarray(py), partition.labels.into_pyarray(py), partition.loss)
}

#[pyfunction]
#[pyo3(signature = (points, weights, k, seed, start=None))]
fn pam<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f32>,
    weights: PyReadonlyArray1<'py, f64>,
    k: isize,
    seed: u64,
    start: Option<PyReadonlyArray1<'py, i64>>,
) -> PyResult<Found<'py>> {
    let (points, weights) = (matrix(&points)?, slice(&weights)?);
    let start = start.as_ref().map(slice).transpose()?.unwrap_or_default();
    Ok(found(py, detached(py, || kernels::pam(points, weights, k.max(0) as usize, seed, start))?))
}

#[pyfunction]
#[pyo3(signature = (distances, weights, k, seed, start=None))]
fn pam_precomputed<'py>(
    py: Python<'py>,
    distances: PyReadonlyArray2<'py, f64>,
    weights: PyReadonlyArray1<'py, f64>,
    k: isize,
    seed: u64,
    start: Option<PyReadonlyArray1<'py, i64>>,
) -> PyResult<Found<'py>> {
    let (distances, weights) = (matrix(&distances)?, slice(&weights)?);
    let start = start.as_ref().map(slice).transpose()?.unwrap_or_default();
    Ok(found(
        py,
        detached(py, || kernels::pam_precomputed(distances, weights, k.max(0) as usize, seed, start))?,
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pam, module)?)?;
    module.add_function(wrap_pyfunction!(pam_precomputed, module)?)
}
