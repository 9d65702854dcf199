//! The conversions behind `stored_as`.

use std::any::type_name;
use std::fmt::Display;

use super::node::without_modules;
use super::{Invalid, RowReader};

/// Converts a `stored_as` field on its way to the device.
#[inline(always)]
pub fn to_stored<F: Clone, S: From<F>>(field: &F) -> S {
    field.clone().into()
}

/// Converts a `stored_as` field on its way back.
#[inline(always)]
pub fn from_stored<F: TryFrom<S>, S>(
    stored: Result<S, Invalid>,
    row: &RowReader<'_>,
    explain: impl FnOnce(F::Error) -> String,
) -> Result<F, Invalid> {
    F::try_from(stored?).map_err(|error| {
        let (stored, field) = (without_modules(type_name::<S>()), without_modules(type_name::<F>()));
        row.invalid(format!("the stored {stored} is not a valid {field}{}", explain(error)))
    })
}

/// The error of a `TryFrom`, which need not implement `Display`.
pub struct Reason<E>(pub E);

/// Shows a `Reason`'s error if it has `Display`. Called on a `&Reason`, method lookup tries that impl first.
pub trait Explain {
    /// The end of an error message.
    fn explain(&self) -> String;
}

impl<E: Display> Explain for Reason<E> {
    fn explain(&self) -> String {
        format!(": {}", self.0)
    }
}

impl<E> Explain for &Reason<E> {
    fn explain(&self) -> String {
        String::new()
    }
}
