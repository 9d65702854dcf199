//! Invalid values, found column by column.

use super::present_rows::PresentRows;
use crate::element::not_a;
use crate::error::{Error, Result};

/// Keeps the fault in a chunk's first bad row. Columns are checked in turn, so that may not be the first one found.
#[derive(Default)]
pub(super) struct FirstFault(Option<(usize, String, String)>);

impl FirstFault {
    #[cold]
    pub(super) fn report(&mut self, row: usize, path: &str, reason: impl FnOnce() -> String) {
        if self.0.as_ref().is_none_or(|(first, ..)| row < *first) {
            self.0 = Some((row, path.into(), reason()));
        }
    }

    /// Reports the present rows of a `char` column that hold no `char`.
    pub(super) fn check_chars(&mut self, present: &PresentRows, column: &[u8], path: &str) {
        present.for_each(|row, _| {
            let code = u32::from_ne_bytes(column.as_chunks().0[row]);
            if char::from_u32(code).is_none() {
                self.report(row, path, || not_a("char", code));
            }
        });
    }

    /// `start` is the chunk's first row.
    pub(super) fn into_result(self, start: usize) -> Result<()> {
        self.0
            .map_or(Ok(()), |(row, path, reason)| Err(Error::InvalidValue { row: start + row, path, reason }))
    }
}
