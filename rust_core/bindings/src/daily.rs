use loadkin_algorithms::daily;
use numpy::{IntoPyArray, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{detached, matrix, slice};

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
fn daily_quantiles<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<'py, f32>,
    columns: PyReadonlyArray2<'py, i64>,
    levels: Vec<f64>,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (kwh, columns) = (matrix(&kwh)?, matrix(&columns)?);
    let quantiles = detached(py, || daily::daily_quantiles(kwh, columns, &levels))?;
    quantiles.into_pyarray(py).reshape([kwh.rows(), levels.len(), columns.columns()])
}

#[pyfunction]
fn weekly_loads<'py>(
    kwh: PyReadonlyArray2<'py, f32>,
    columns: PyReadonlyArray2<'py, i64>,
    least_present: f64,
    hold: usize,
    burst_weeks: usize,
    morning: usize,
    waking: (usize, usize),
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (py, kwh, columns) = (kwh.py(), matrix(&kwh)?, matrix(&columns)?);
    let times = daily::LoadTimes { hold, burst_weeks, morning, waking: waking.0..waking.1 };
    let loads = detached(py, || daily::weekly_loads(kwh, columns, least_present, &times))?;
    loads.into_pyarray(py).reshape([kwh.rows(), columns.rows(), daily::LOADS])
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

#[pyfunction]
fn split_medians<'py>(
    py: Python<'py>,
    kwh: PyReadonlyArray2<'py, f32>,
    columns: PyReadonlyArray2<'py, i64>,
    seeds: PyReadonlyArray1<'py, i64>,
    partitions: PyReadonlyArray1<'py, i64>,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (kwh, columns, seeds, partitions) =
        (matrix(&kwh)?, matrix(&columns)?, slice(&seeds)?, slice(&partitions)?);
    let medians = detached(py, || daily::split_medians(kwh, columns, seeds, partitions))?;
    medians.into_pyarray(py).reshape([kwh.rows(), partitions.iter().sum::<i64>() as usize, columns.columns()])
}

#[pyfunction]
fn draw_readings<'py>(
    py: Python<'py>,
    seeds: PyReadonlyArray1<'py, i64>,
    routines: PyReadonlyArray2<'py, f32>,
    traits: PyReadonlyArray2<'py, f32>,
    days: PyReadonlyArray2<'py, i64>,
    time_of_day: PyReadonlyArray1<'py, i32>,
    weather: PyReadonlyArray2<'py, f32>,
) -> PyResult<Table<'py, f32>> {
    let homes =
        daily::Homes { seeds: slice(&seeds)?, routines: matrix(&routines)?, traits: matrix(&traits)? };
    let calendar = daily::Calendar {
        days: matrix(&days)?,
        time_of_day: slice(&time_of_day)?,
        weather: matrix(&weather)?,
    };
    // NumPy's allocator asks for huge pages, so a large block is filled with fewer page faults.
    let kwh = PyArray2::zeros(py, [homes.seeds.len(), calendar.time_of_day.len()], false);
    let mut borrowed = kwh.readwrite();
    let out = borrowed.as_slice_mut()?;
    detached(py, || daily::draw_readings(out, &homes, &calendar))?;
    Ok(kwh)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(draw_readings, module)?)?;
    module.add_function(wrap_pyfunction!(split_medians, module)?)?;
    module.add_function(wrap_pyfunction!(daily_medians, module)?)?;
    module.add_function(wrap_pyfunction!(daily_quantiles, module)?)?;
    module.add_function(wrap_pyfunction!(weekly_loads, module)?)?;
    module.add_function(wrap_pyfunction!(daily_means, module)?)
}
