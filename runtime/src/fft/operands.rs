//! What an operation must know of the columns that it is given.

use num_complex::Complex;

use crate::array::Rows;
use crate::error::{Error, Result};

/// Checks that `other` is on the output's device and does not overlap it. Both have one column. `what`
/// names `other` in the error.
pub(super) fn check_goes_with_output(output: &Rows<'_>, other: &Rows<'_>, what: &str) -> Result<()> {
    output.stream.check_device(other.stream, || what.into())?;
    // Borrows rule out an overlap, unless a hand-written `DeviceElt` impl gives two fields one column.
    if output.span(0).overlaps(other.span(0)) {
        return Err(Error::invalid(format!("{what} overlaps the output")));
    }
    Ok(())
}

/// cuFFT wants real values aligned as complex ones, which a view at an odd row is not.
pub(super) fn is_aligned<T>(rows: &Rows<'_>) -> bool {
    rows.span(0).is_aligned_to(size_of::<Complex<T>>())
}
