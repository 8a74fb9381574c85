use loadkin_algorithms::energies::{self, Real};
use numpy::{Element, IntoPyArray, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix, slice};

#[derive(FromPyObject)]
enum Curves<'py> {
    Float32(PyReadonlyArray2<'py, f32>),
    Float64(PyReadonlyArray2<'py, f64>),
}

#[pyfunction]
fn dwt_energies<'py>(
    curves: Curves<'py>,
    lowpass: PyReadonlyArray1<'py, f64>,
) -> PyResult<Bound<'py, PyAny>> {
    match curves {
        Curves::Float32(curves) => transform(curves, slice(&lowpass)?),
        Curves::Float64(curves) => transform(curves, slice(&lowpass)?),
    }
}

fn transform<'py, T: Real + Element>(
    curves: PyReadonlyArray2<'py, T>,
    lowpass: &[f64],
) -> PyResult<Bound<'py, PyAny>> {
    let (py, curves) = (curves.py(), matrix(&curves)?);
    let (found, levels) =
        detached(py, || Ok((energies::dwt_energies(curves, lowpass)?, energies::levels(curves.columns())?)))?;
    Ok(found.into_pyarray(py).reshape([curves.rows(), levels])?.into_any())
}

#[pyfunction]
fn block_energies<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<'py, f32>,
    columns: PyReadonlyArray2<'py, i64>,
    slots_per_day: i64,
    lowpass: PyReadonlyArray1<'py, f64>,
    least_present: f64,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (kwh, columns, lowpass) = (matrix(&kwh)?, matrix(&columns)?, slice(&lowpass)?);
    let slots_per_day = usize::try_from(slots_per_day).unwrap_or(0);
    let (found, levels) = detached(py, || {
        let found = energies::block_energies(kwh, columns, slots_per_day, lowpass, least_present)?;
        Ok((found, energies::levels(columns.columns())?))
    })?;
    found.into_pyarray(py).reshape([kwh.rows(), columns.rows(), levels])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(dwt_energies, module)?)?;
    module.add_function(wrap_pyfunction!(block_energies, module)?)
}
