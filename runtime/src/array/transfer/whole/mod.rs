//! Moves plain records across the link whole, and has the device split or merge them.
//!
//! The processor then only copies bytes, or with records in pinned memory does nothing at all.

mod convert;
mod pageable;
mod pinned;
mod staged;

pub(in crate::array) use convert::Converter;
pub(super) use staged::{download, upload};
