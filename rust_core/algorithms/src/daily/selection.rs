use crate::Matrix;

/// Stretches of time, such as days or weeks, as columns to take from each meter's readings.
pub(crate) struct Selection<'a> {
    columns: Matrix<'a, i64>,
    /// Where a stretch starts, if it is one unbroken run inside the readings and so needs no copy.
    starts: Vec<Option<usize>>,
}

impl<'a> Selection<'a> {
    /// `slots` is the length of a meter's readings.
    pub fn new(columns: Matrix<'a, i64>, slots: usize) -> Self {
        let start = |stretch: &[i64]| {
            let first = usize::try_from(*stretch.first()?).ok()?;
            let inside = first.checked_add(stretch.len())? <= slots;
            (inside && stretch.iter().zip(first as i64..).all(|(&a, b)| a == b)).then_some(first)
        };
        Self { columns, starts: (0..columns.rows()).map(|index| start(columns.row(index))).collect() }
    }

    pub fn len(&self) -> usize {
        self.columns.rows()
    }

    pub fn width(&self) -> usize {
        self.columns.columns()
    }

    /// A stretch of `meter`, if it can be borrowed as it lies.
    #[inline(always)]
    pub fn borrow<'m>(&self, meter: &'m [f32], index: usize) -> Option<&'m [f32]> {
        self.starts[index].map(|start| &meter[start..][..self.width()])
    }

    /// Copies a stretch of `meter`, with NaN for the columns outside it.
    #[inline(always)]
    pub fn copy(&self, meter: &[f32], index: usize, out: &mut [f32]) {
        if let Some(stretch) = self.borrow(meter, index) {
            return out.copy_from_slice(stretch);
        }
        for (value, &column) in out.iter_mut().zip(self.columns.row(index)) {
            *value = usize::try_from(column).ok().and_then(|at| meter.get(at)).map_or(f32::NAN, |&v| v);
        }
    }

    /// A stretch of `meter`, borrowed or else copied to `spare`.
    #[inline(always)]
    pub fn get<'m>(&self, meter: &'m [f32], index: usize, spare: &'m mut [f32]) -> &'m [f32] {
        match self.borrow(meter, index) {
            Some(stretch) => stretch,
            None => {
                self.copy(meter, index, spare);
                spare
            }
        }
    }
}
