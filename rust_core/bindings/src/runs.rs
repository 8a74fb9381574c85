use loadkin_algorithms::runs::{self, Runs, Value, Wanted};
use numpy::{
    Element, IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1, PyReadwriteArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::arrays::{detached, rows_mut, slice};

type Longs<'py> = PyReadonlyArray1<'py, i64>;

/// Meter, start, offsets and values.
type Columns<'py, T> = (PyReadonlyArray1<'py, i32>, Longs<'py>, Longs<'py>, PyReadonlyArray1<'py, T>);

/// Runs, the precedence of each, and that of each value.
type Part<'py, T> = (Columns<'py, T>, Longs<'py>, Longs<'py>);

#[derive(FromPyObject)]
enum Parts<'py> {
    Kwh(Vec<Part<'py, f32>>),
    Registers(Vec<Part<'py, f64>>),
}

#[derive(FromPyObject)]
enum Panel<'py> {
    Kwh(PyReadwriteArray2<'py, f32>),
    Registers(PyReadwriteArray2<'py, f64>),
}

#[pyfunction]
fn merge_runs<'py>(
    py: Python<'py>,
    parts: Parts<'py>,
    meters: usize,
    period_slots: usize,
    counted_from: usize,
) -> PyResult<Bound<'py, PyAny>> {
    match parts {
        Parts::Kwh(parts) => merge(py, &parts, meters, period_slots, counted_from),
        Parts::Registers(parts) => merge(py, &parts, meters, period_slots, counted_from),
    }
}

fn merge<'py, T: Value + Element>(
    py: Python<'py>,
    parts: &[Part<'py, T>],
    meters: usize,
    period_slots: usize,
    counted_from: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let parts = parts
        .iter()
        .map(|(runs, of_run, of_value)| Ok((borrow(py, runs)?, slice(of_run)?, slice(of_value)?)));
    let parts = parts.collect::<PyResult<Vec<_>>>()?;
    let merged = detached(py, || runs::merge(&parts, meters, period_slots, counted_from))?;
    let longs = |values| PyArray1::<i64>::from_vec(py, values);
    let periods = merged.periods.into_values().map(|period| {
        let (meter, values) = (period.meter.into_pyarray(py), period.values.into_pyarray(py));
        let (start, offsets) = (longs(period.start), longs(period.offsets));
        (meter, start, offsets, values, longs(period.precedence), longs(period.precedences))
    });
    let runs::Tally { new, repeated, corrected, outdated, added } = merged.tally;
    let tally = (new, repeated, corrected, outdated, added);
    Ok((periods.collect::<Vec<_>>(), tally).into_pyobject(py)?.into_any())
}

#[pyfunction]
fn paint_runs<'py>(
    py: Python<'py>,
    panel: Panel<'py>,
    first: i64,
    runs: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyArray1<i32>>> {
    let clashes = match panel {
        Panel::Kwh(panel) => paint(py, panel, first, &runs.extract()?),
        Panel::Registers(panel) => paint(py, panel, first, &runs.extract()?),
    };
    Ok(clashes?.into_pyarray(py))
}

fn paint<T: Value + Element>(
    py: Python<'_>,
    mut panel: PyReadwriteArray2<T>,
    first: i64,
    columns: &Columns<T>,
) -> PyResult<Vec<i32>> {
    let width = panel.shape()[1];
    let (panel, runs) = (rows_mut(&mut panel, width)?, borrow(py, columns)?);
    detached(py, || runs::paint(panel, width, first, runs))
}

#[pyfunction]
fn decode_runs<'py>(
    py: Python<'py>,
    columns: [PyReadonlyArray1<'py, u8>; 5],
    buckets: PyReadonlyArray1<'py, bool>,
    times: (i64, i64, i64),
    mut values: PyReadwriteArray1<'py, f32>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let mut bytes: [&[u8]; 5] = Default::default();
    for (bytes, column) in bytes.iter_mut().zip(&columns) {
        *bytes = slice(column)?;
    }
    let wanted = Wanted { buckets: slice(&buckets)?, times: times.0..times.1, step: times.2 };
    let values = values.as_slice_mut()?;
    let Some(runs) = py.detach(|| runs::decode(bytes, &wanted, values)) else { return Ok(None) };
    let mut first = 0;
    let ids = runs.id_ends.iter().map(|&end| &runs.ids[std::mem::replace(&mut first, end)..end]);
    let [start, offsets, precedence] =
        [runs.start, runs.offsets, runs.precedence].map(|v| v.into_pyarray(py));
    let decoded = (PyList::new(py, ids)?, runs.meter.into_pyarray(py), start, offsets, precedence);
    Ok(Some(decoded.into_pyobject(py)?.into_any()))
}

fn borrow<'a, T: Value + Element>(py: Python<'_>, columns: &'a Columns<T>) -> PyResult<Runs<'a, T>> {
    let (meter, start, offsets, values) = columns;
    let (meter, start, offsets, values) = (slice(meter)?, slice(start)?, slice(offsets)?, slice(values)?);
    detached(py, || Runs::new(meter, start, offsets, values))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(merge_runs, module)?)?;
    module.add_function(wrap_pyfunction!(decode_runs, module)?)?;
    module.add_function(wrap_pyfunction!(paint_runs, module)?)
}
