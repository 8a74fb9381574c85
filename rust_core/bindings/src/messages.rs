use loadkin_algorithms::messages::{self, Batch, Rules};
use loadkin_algorithms::{Error, require};
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::arrays::{detached, slice};

/// Past this the known IDs are forgotten, so that made-up ones cannot pile up. It holds some 400,000.
const MOST_ID_BYTES: usize = 32 << 20;

#[pyclass]
struct MessageDecoder {
    decoder: messages::Decoder,
    /// By the decoder's numbers. A meter has the same string in every batch, so Python hashes it only once.
    ids: Vec<Option<Py<PyString>>>,
    rules: Rules,
}

#[pymethods]
impl MessageDecoder {
    #[new]
    fn new(py: Python<'_>, phase: i64, minutes: u16, most_kwh: f64, most_bytes: usize) -> PyResult<Self> {
        detached(py, || require(minutes > 0, Error::Value, "an interval has at least a minute"))?;
        let rules = Rules { phase, minutes, earliest: 0, latest: 0, most_kwh, most_bytes };
        Ok(Self { decoder: messages::Decoder::default(), ids: Vec::new(), rules })
    }

    fn add(
        &mut self,
        data: &[u8],
        starts: PyReadonlyArray1<'_, i64>,
        stops: PyReadonlyArray1<'_, i64>,
        received: PyReadonlyArray1<'_, i64>,
        span: (i64, i64),
        normal_id: &Bound<'_, PyAny>,
    ) -> PyResult<Vec<(usize, u32)>> {
        let (starts, stops, received) = (slice(&starts)?, slice(&stops)?, slice(&received)?);
        let rules = Rules { earliest: span.0, latest: span.1, ..self.rules };
        let message =
            |place: usize| data.get(starts[place] as usize..stops[place] as usize).unwrap_or_default();
        let (decoder, mut rejects, mut place) = (&mut self.decoder, Vec::new(), 0);
        detached(normal_id.py(), || {
            let same = starts.len() == stops.len() && stops.len() == received.len();
            require(same, Error::Shape, "each message needs a start, a stop and a time")?;
            while place < starts.len() {
                let Ok(reason) = decoder.add(message(place), received[place], &rules, |_| Err(())) else {
                    break;
                };
                rejects.extend(reason.map(|reason| (place, reason as u32)));
                place += 1;
            }
            Ok(())
        })?;
        // From the first ID that needs Python, keep the GIL: taking it anew for each one could take minutes.
        for (place, &at) in received.iter().enumerate().skip(place) {
            let reason = decoder.add(message(place), at, &rules, |id| normal_id.call1((id,))?.extract())?;
            rejects.extend(reason.map(|reason| (place, reason as u32)));
        }
        Ok(rejects)
    }

    fn size(&self) -> usize {
        self.decoder.kwh.size() + self.decoder.registers.size()
    }

    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let (kwh, registers) = py.detach(|| self.decoder.take());
        let taken = (self.arrays(py, kwh)?, self.arrays(py, registers)?);
        if self.decoder.meters.size() > MOST_ID_BYTES {
            (self.decoder, self.ids) = Default::default();
        }
        Ok(taken)
    }
}

impl MessageDecoder {
    fn arrays<'py, T: Element>(&mut self, py: Python<'py>, batch: Batch<T>) -> PyResult<Bound<'py, PyAny>> {
        let (known, columns) = (&self.decoder.meters, batch.columns);
        self.ids.resize_with(known.count(), || None);
        // Every later step goes through the IDs in this order, which is far quicker if they lie so in memory.
        let ids = batch.meters.iter().map(|&number| {
            let id = &mut self.ids[number as usize];
            id.get_or_insert_with(|| PyString::new(py, known.id(number)).unbind()).clone_ref(py)
        });
        let meters = PyList::new(py, ids)?;
        let [start, ends, precedence, message] =
            [columns.start, columns.ends, columns.precedence, columns.message]
                .map(|longs| longs.into_pyarray(py));
        let (meter, values) = (columns.meter.into_pyarray(py), columns.values.into_pyarray(py));
        let wraps_at = batch.wraps_at.into_pyarray(py);
        Ok((meters, meter, start, ends, values, precedence, wraps_at, message).into_pyobject(py)?.into_any())
    }
}

#[pyfunction]
fn message_time(text: &str) -> Option<i64> {
    messages::parse_time(text)
}

#[pyfunction]
fn kafka_records<'py>(
    py: Python<'py>,
    data: &[u8],
    ends: PyReadonlyArray1<'py, i64>,
) -> PyResult<[Bound<'py, PyArray1<i64>>; 4]> {
    let ends = slice(&ends)?;
    let found = detached(py, || Ok(messages::find_records(data, ends)))?;
    Ok([found.starts, found.stops, found.offset_deltas, found.counts].map(|longs| longs.into_pyarray(py)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(message_time, module)?)?;
    module.add_function(wrap_pyfunction!(kafka_records, module)?)?;
    module.add_class::<MessageDecoder>()
}
