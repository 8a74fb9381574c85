use crate::{Error, Result, require};

/// A borrowed row-major matrix.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    values: &'a [T],
    rows: usize,
    columns: usize,
}

impl<'a, T> Matrix<'a, T> {
    pub fn new(values: &'a [T], rows: usize, columns: usize) -> Result<Self> {
        let fits = rows.checked_mul(columns) == Some(values.len());
        require(fits, Error::Shape, "the values do not fill the matrix")?;
        Ok(Self { values, rows, columns })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn values(&self) -> &'a [T] {
        self.values
    }

    pub fn row(&self, index: usize) -> &'a [T] {
        &self.values[index * self.columns..][..self.columns]
    }
}
