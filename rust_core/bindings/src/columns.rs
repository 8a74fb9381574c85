use loadkin_algorithms::columns::csv::{self, Dialect};
use loadkin_algorithms::columns::{Column, Kind, Values, json_lines};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{detached, slice};

/// By the name of its Arrow type. Any other type is read as text.
fn kind(name: &str) -> Kind {
    let time = |decimals| Kind::Time { decimals, zoned: name.contains("tz=") };
    match name.split([',', ']']).next() {
        Some("float") => Kind::Float32,
        Some("double") => Kind::Float64,
        Some("int64") => Kind::Integer,
        Some("timestamp[s") => time(0),
        Some("timestamp[us") => time(6),
        Some("timestamp[ns") => time(9),
        _ => Kind::Text,
    }
}

fn arrays<'py>(py: Python<'py>, columns: Vec<Column<'_>>) -> Vec<impl IntoPyObject<'py> + use<'py>> {
    let parts = |column: Column<'_>| {
        let values = match column.values {
            Values::Codes(codes) => codes.into_pyarray(py).into_any(),
            Values::Float32(values) => values.into_pyarray(py).into_any(),
            Values::Float64(values) => values.into_pyarray(py).into_any(),
            Values::Integers(values) => values.into_pyarray(py).into_any(),
        };
        let texts = column.texts;
        (values, column.nulls.into_pyarray(py), texts.offsets.into_pyarray(py), texts.bytes.into_pyarray(py))
    };
    columns.into_iter().map(parts).collect()
}

#[pyfunction]
fn csv_columns<'py>(
    py: Python<'py>,
    block: PyReadonlyArray1<'py, u8>,
    types: Vec<Option<String>>,
    separator: u8,
    decimal_mark: u8,
    blanks: Vec<String>,
) -> PyResult<Bound<'py, PyAny>> {
    let (block, dialect) = (slice(&block)?, Dialect { separator, decimal_mark, blanks: &blanks });
    let kinds: Vec<_> = types.iter().map(|name| name.as_deref().map(kind)).collect();
    let table = detached(py, || Ok(csv::read(block, &kinds, &dialect)))?;
    table.map(|(columns, lines)| (arrays(py, columns), lines)).into_pyobject(py)
}

#[pyfunction]
fn json_columns<'py>(
    py: Python<'py>,
    block: PyReadonlyArray1<'py, u8>,
    keys: Vec<String>,
    types: Vec<String>,
) -> PyResult<Bound<'py, PyAny>> {
    let (block, kinds) = (slice(&block)?, types.iter().map(|name| kind(name)).collect());
    let table = detached(py, || Ok(json_lines::read(block, &keys, kinds)))?;
    let (lines, malformed) = (table.lines.into_pyarray(py), table.malformed.into_pyarray(py));
    let parts = (arrays(py, table.columns), lines, malformed, table.line_count, table.new_keys);
    Ok(parts.into_pyobject(py)?.into_any())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(csv_columns, module)?)?;
    module.add_function(wrap_pyfunction!(json_columns, module)?)
}
