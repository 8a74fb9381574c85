use loadkin_algorithms::screening::{self, Calendar, Common};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix, slice};

/// The columns of the midnights, each column's time of day, and the intervals in a day.
type Days<'py> = (PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i32>, usize);
type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Findings<'py> = (Bound<'py, PyArray2<i32>>, Vector<'py, f32>, Vector<'py, f64>);

fn calendar<'a>(days: &'a Days) -> PyResult<Calendar<'a>> {
    Ok(Calendar { midnights: slice(&days.0)?, times: slice(&days.1)?, per_day: days.2 })
}

#[pyfunction]
fn common_faults<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<f32>,
    days: Days,
    judged: (usize, usize),
    rulings: PyReadonlyArray2<i32>,
) -> PyResult<(Vector<'py, u8>, Vector<'py, bool>)> {
    let (kwh, calendar, rulings) = (matrix(&kwh)?, calendar(&days)?, matrix(&rulings)?);
    let common = detached(py, || screening::common_faults(kwh, &calendar, judged.0..judged.1, rulings))?;
    Ok((common.codes.into_pyarray(py), common.crowded.into_pyarray(py)))
}

#[pyfunction]
fn screen<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<f32>,
    days: Days,
    judged: (usize, usize),
    common: (PyReadonlyArray1<u8>, PyReadonlyArray1<bool>),
    rulings: PyReadonlyArray2<i32>,
) -> PyResult<Findings<'py>> {
    let (kwh, calendar, rulings) = (matrix(&kwh)?, calendar(&days)?, matrix(&rulings)?);
    let common = Common { codes: slice(&common.0)?.to_vec(), crowded: slice(&common.1)?.to_vec() };
    let found = detached(py, || screening::screen(kwh, &calendar, judged.0..judged.1, &common, rulings))?;
    let (places, usual): (Vec<_>, Vec<_>) =
        found.findings.iter().map(|each| (each.place, each.usual)).unzip();
    Ok((Array2::from(places).into_pyarray(py), usual.into_pyarray(py), found.energy.into_pyarray(py)))
}

#[pyfunction]
fn lasting_suspects<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<f32>,
    midnights: PyReadonlyArray1<i64>,
    large: f32,
) -> PyResult<Vector<'py, i64>> {
    let (kwh, midnights) = (matrix(&kwh)?, slice(&midnights)?);
    Ok(detached(py, || screening::lasting_suspects(kwh, midnights, large))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(common_faults, module)?)?;
    module.add_function(wrap_pyfunction!(lasting_suspects, module)?)?;
    module.add_function(wrap_pyfunction!(screen, module)?)
}
