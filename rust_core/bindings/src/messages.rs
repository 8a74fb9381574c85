use loadkin_algorithms::messages::{self, Columns, Rules};
use loadkin_algorithms::{Error, require};
use numpy::{Element, IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyList;

use crate::arrays::{detached, slice};

#[pyclass]
struct MessageDecoder {
    decoder: messages::Decoder,
    rules: Rules,
}

#[pymethods]
impl MessageDecoder {
    #[new]
    fn new(py: Python<'_>, phase: i64, minutes: u16, most_kwh: f64, most_bytes: usize) -> PyResult<Self> {
        detached(py, || require(minutes > 0, Error::Value, "an interval has at least a minute"))?;
        let rules = Rules { phase, minutes, earliest: 0, latest: 0, most_kwh, most_bytes };
        Ok(Self { decoder: messages::Decoder::default(), rules })
    }

    fn add(
        &mut self,
        py: Python<'_>,
        messages: Vec<Option<PyBackedBytes>>,
        received: PyReadonlyArray1<'_, i64>,
        earliest: i64,
        latest: i64,
    ) -> PyResult<Vec<(usize, u32)>> {
        let (received, rules) = (slice(&received)?, Rules { earliest, latest, ..self.rules });
        detached(py, || {
            require(messages.len() == received.len(), Error::Shape, "each message needs a time")?;
            let outcomes = messages.iter().zip(received).map(|(message, &at)| {
                self.decoder.add(message.as_deref().unwrap_or_default(), at, &rules).err()
            });
            Ok(outcomes.enumerate().filter_map(|(place, reason)| Some((place, reason? as u32))).collect())
        })
    }

    fn size(&self) -> usize {
        self.decoder.kwh.size() + self.decoder.registers.size()
    }

    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let decoder = std::mem::take(&mut self.decoder);
        Ok((arrays(py, decoder.kwh)?, arrays(py, decoder.registers)?))
    }
}

fn arrays<T: Element>(py: Python<'_>, columns: Columns<T>) -> PyResult<Bound<'_, PyAny>> {
    let meters = PyList::new(py, columns.meters())?;
    let [start, ends, precedence, message] =
        [columns.start, columns.ends, columns.precedence, columns.message]
            .map(|longs| longs.into_pyarray(py));
    let (meter, values) = (columns.meter.into_pyarray(py), columns.values.into_pyarray(py));
    let wraps_at = columns.wraps_at.into_pyarray(py);
    Ok((meters, meter, start, ends, values, precedence, wraps_at, message).into_pyobject(py)?.into_any())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<MessageDecoder>()
}
