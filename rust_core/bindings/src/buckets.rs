use loadkin_algorithms::buckets;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

type Places<'py> = Bound<'py, PyArray1<i32>>;

#[pyfunction]
fn meter_buckets<'py>(py: Python<'py>, meters: Bound<'py, PyList>) -> PyResult<Places<'py>> {
    let buckets = meters.iter().map(|id| Ok(buckets::bucket(id.cast::<PyString>()?.to_str()?)));
    Ok(buckets.collect::<PyResult<Vec<_>>>()?.into_pyarray(py))
}

#[pyfunction]
fn meter_union<'py>(
    py: Python<'py>,
    lists: Vec<Vec<Bound<'py, PyString>>>,
) -> PyResult<(Bound<'py, PyList>, Vec<Places<'py>>)> {
    let given: Vec<_> = lists.iter().flatten().collect();
    let ids = given.iter().map(|id| id.to_str()).collect::<PyResult<Vec<_>>>()?;
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    let union = py.detach(|| buckets::union(&ids, longest));
    let mut rest = union.places.as_slice();
    let places =
        lists.iter().map(|list| PyArray1::from_slice(py, rest.split_off(..list.len()).unwrap_or(&[])));
    Ok((PyList::new(py, union.firsts.iter().map(|&at| given[at]))?, places.collect()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(meter_buckets, module)?)?;
    module.add_function(wrap_pyfunction!(meter_union, module)?)
}
