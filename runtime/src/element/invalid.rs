//! Values that cannot be read back.

use std::cell::RefCell;
use std::fmt::Display;

use super::RowReader;
use super::node::join_path;
use crate::error::Error;

/// Says that a row is no valid value. The reason goes to the reader's `Cause` instead: in a `Result`, an error's
/// payload would share its bytes with the value's fields, and make the compiler shuffle them through memory.
#[derive(Debug)]
pub struct Invalid(());

/// The path and the reason of the latest [`Invalid`].
#[derive(Default)]
pub(crate) struct Cause(RefCell<(String, String)>);

impl Cause {
    #[cold]
    fn set(&self, reason: String) -> Invalid {
        self.0.replace((String::new(), reason));
        Invalid(())
    }

    #[cold]
    fn prefix(&self, field: &dyn Display) {
        let path = &mut self.0.borrow_mut().0;
        *path = join_path(&field.to_string(), path);
    }

    pub(crate) fn at_row(&self, row: usize) -> Error {
        let (path, reason) = self.0.take();
        Error::InvalidValue { row, path, reason }
    }
}

impl RowReader<'_> {
    #[inline(always)]
    pub(crate) fn invalid(&self, reason: String) -> Invalid {
        self.cause.set(reason)
    }

    /// Names the field whose read has just failed.
    #[inline(always)]
    pub fn invalid_within(&self, field: impl Display) -> Invalid {
        self.cause.prefix(&field);
        Invalid(())
    }

    /// Reports a tag that is no variant's index.
    #[inline(always)]
    pub fn invalid_tag(&self, tag: u64, name: &str, variants: usize) -> Invalid {
        self.invalid(unknown_tag(tag, name, variants))
    }
}

#[cold]
pub(crate) fn unknown_tag(tag: u64, name: &str, variants: usize) -> String {
    format!("{tag} is not a tag of {name}, which has {variants} variants")
}

#[cold]
pub(crate) fn not_a(ty: &str, stored: u32) -> String {
    format!("{stored} is not a {ty}")
}

/// If `result` is an error, adds `field` to the error's path.
#[inline(always)]
pub(crate) fn within<T>(
    field: impl Display,
    result: Result<T, Invalid>,
    row: &RowReader<'_>,
) -> Result<T, Invalid> {
    result.map_err(|_| row.invalid_within(field))
}
