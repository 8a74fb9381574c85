use loadkin_algorithms::order;
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{detached, slice};

#[derive(FromPyObject)]
enum Keys<'py> {
    Narrow(PyReadonlyArray1<'py, i32>),
    Wide(PyReadonlyArray1<'py, i64>),
}

#[pyfunction]
fn stable_order<'py>(py: Python<'py>, keys: Keys<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
    match keys {
        Keys::Narrow(keys) => order_of(py, slice(&keys)?),
        Keys::Wide(keys) => order_of(py, slice(&keys)?),
    }
}

fn order_of<'py, Key: Element + Copy + Ord + Into<i64>>(
    py: Python<'py>,
    keys: &[Key],
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let places = PyArray1::zeros(py, keys.len(), false);
    let mut borrowed = places.readwrite();
    let out = borrowed.as_slice_mut()?;
    detached(py, || order::stable_order(keys, out))?;
    Ok(places.clone())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(stable_order, module)?)
}
