use loadkin_algorithms::daily;
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix};

type Table<'py, T> = Bound<'py, PyArray2<T>>;

#[pyfunction]
fn daily_medians<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<'py, f32>,
    columns: PyReadonlyArray2<'py, i64>,
) -> PyResult<Table<'py, f32>> {
    let (kwh, columns) = (matrix(&kwh)?, matrix(&columns)?);
    let medians = detached(py, || daily::daily_medians(kwh, columns))?;
    medians.into_pyarray(py).reshape([kwh.rows(), columns.columns()])
}

#[pyfunction]
fn daily_means<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<'py, f32>,
    columns: PyReadonlyArray2<'py, i64>,
) -> PyResult<(Table<'py, f32>, Table<'py, f32>, Table<'py, i32>)> {
    let (kwh, columns) = (matrix(&kwh)?, matrix(&columns)?);
    let found = detached(py, || Ok(daily::daily_means(kwh, columns)))?;
    let by_day = [kwh.rows(), columns.rows()];
    Ok((
        found.means.into_pyarray(py).reshape([kwh.rows(), columns.columns()])?,
        found.sums.into_pyarray(py).reshape(by_day)?,
        found.counts.into_pyarray(py).reshape(by_day)?,
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(daily_medians, module)?)?;
    module.add_function(wrap_pyfunction!(daily_means, module)?)
}
