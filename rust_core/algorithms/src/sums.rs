//! Sums of readings by group, and of the profiles that stand in for their gaps.

use rayon::prelude::*;

use crate::{Error, Matrix, Result, require};

/// A meter's row, and the first and the stop column of a stretch without readings.
pub type Gap = [i32; 3];

/// Adds each meter's readings to its group's row of `sums`, and lists the gaps by meter and then by time.
///
/// Meters of a negative group are left out. Each group is summed by one thread, in row order.
pub fn add_by_group(sums: &mut [f64], kwh: Matrix<f32>, groups: &[i32]) -> Result<Vec<Gap>> {
    let width = kwh.columns();
    require(groups.len() == kwh.rows(), Error::Shape, "each meter needs a group")?;
    require(i32::try_from(width.max(kwh.rows())).is_ok(), Error::Shape, "the panel is too large")?;
    if width == 0 {
        return Ok(Vec::new());
    }
    let members = members(groups.iter().copied(), sums.len() / width)?;
    let by_group = sums.par_chunks_exact_mut(width).zip(members).flat_map_iter(|(sum, members)| {
        let mut gaps = Vec::new();
        for meter in members {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || add_row(sum, kwh.row(meter), meter as i32, &mut gaps),
            );
        }
        gaps
    });
    let mut gaps: Vec<Gap> = by_group.collect();
    gaps.sort_unstable();
    Ok(gaps)
}

#[inline(always)]
fn add_row(sum: &mut [f64], row: &[f32], meter: i32, gaps: &mut Vec<Gap>) {
    const STRIDE: usize = 128;
    for (index, (sum, row)) in sum.chunks_mut(STRIDE).zip(row.chunks(STRIDE)).enumerate() {
        let mut has_gap = false;
        for (sum, &value) in sum.iter_mut().zip(row) {
            has_gap |= value.is_nan();
            *sum += f64::from(if value.is_nan() { 0.0 } else { value });
        }
        if !has_gap {
            continue;
        }
        for (column, _) in (index as i32 * STRIDE as i32..).zip(row).filter(|(_, value)| value.is_nan()) {
            match gaps.last_mut() {
                Some([last, _, stop]) if *last == meter && *stop == column => *stop += 1,
                _ => gaps.push([meter, column, column + 1]),
            }
        }
    }
}

/// Adds to `signed` and `absolute` (groups x slots) the profile of each meter through each of its gaps.
pub fn add_gap_profiles(
    signed: &mut [f64],
    absolute: &mut [f64],
    gaps: Matrix<i32>,
    groups: &[i32],
    profiles: Matrix<f32>,
    time_of_day: &[i32],
) -> Result<()> {
    let width = time_of_day.len();
    let fits = gaps.columns() == 3 && groups.len() == profiles.rows() && signed.len() == absolute.len();
    require(fits, Error::Shape, "gaps need three columns, and each meter a group and a profile")?;
    let on_face = time_of_day.iter().all(|&time| (time as usize) < profiles.columns());
    require(on_face, Error::Value, "a time of day is outside the profiles")?;
    let gaps = gaps.values().as_chunks::<3>().0;
    let inside = |&[meter, first, stop]: &Gap| {
        (meter as usize) < groups.len() && 0 <= first && first <= stop && stop as usize <= width
    };
    require(gaps.iter().all(inside), Error::Value, "a gap is outside the meters or the slots")?;
    if width == 0 {
        return Ok(());
    }
    let members = members(gaps.iter().map(|gap| groups[gap[0] as usize]), signed.len() / width)?;
    let rows = signed.par_chunks_exact_mut(width).zip(absolute.par_chunks_exact_mut(width));
    rows.zip(members).for_each(|((signed, absolute), members)| {
        for [meter, first, stop] in members.into_iter().map(|gap| gaps[gap]) {
            let profile = profiles.row(meter as usize);
            for slot in first as usize..stop as usize {
                let expected = f64::from(profile[time_of_day[slot] as usize]);
                signed[slot] += expected;
                absolute[slot] += expected.abs();
            }
        }
    });
    Ok(())
}

fn members(groups: impl Iterator<Item = i32>, count: usize) -> Result<Vec<Vec<usize>>> {
    let mut members = vec![Vec::new(); count];
    for (index, group) in groups.enumerate().filter(|&(_, group)| group >= 0) {
        let list = members.get_mut(group as usize);
        list.ok_or_else(|| Error::Value("a group is out of range".into()))?.push(index);
    }
    Ok(members)
}
