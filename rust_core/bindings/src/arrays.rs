//! NumPy arrays to borrowed slices, and kernel errors to Python's.

use loadkin_algorithms::{Matrix, Result};
use numpy::ndarray::Dimension;
use numpy::{Element, PyReadonlyArray, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

pyo3::import_exception!(loadkin.errors, ArrayError);

/// Runs a kernel without the GIL.
pub fn detached<T: Send>(py: Python<'_>, kernel: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(kernel).map_err(|error| ArrayError::new_err(error.to_string()))
}

pub fn slice<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<'_, T, D>) -> PyResult<&'a [T]> {
    // `as_slice` alone also accepts Fortran order, which would transpose a matrix silently.
    match array.as_slice() {
        Ok(values) if array.is_c_contiguous() => Ok(values),
        _ => Err(ArrayError::new_err("arrays must be aligned and C-contiguous")),
    }
}

pub fn matrix<'a, T: Element>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<Matrix<'a, T>> {
    Matrix::new(slice(array)?, array.shape()[0], array.shape()[1])
        .map_err(|error| ArrayError::new_err(error.to_string()))
}

/// The rows of an output matrix, which must be `width` long.
pub fn rows_mut<'a, T: Element>(
    array: &'a mut PyReadwriteArray2<'_, T>,
    width: usize,
) -> PyResult<&'a mut [T]> {
    let fits = array.is_c_contiguous() && array.shape()[1] == width;
    match array.as_slice_mut() {
        Ok(values) if fits => Ok(values),
        _ => Err(ArrayError::new_err(format!("the output must be C-contiguous with {width} columns"))),
    }
}
