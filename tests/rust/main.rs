//! Device code in Rust, on whichever backend `Device::new` opens. The oracle is the same code on the host.

#![forbid(unsafe_code)]
#![allow(
    clippy::complexity,
    clippy::style,
    clippy::manual_contains,
    clippy::modulo_one,
    reason = "these tests write things the long way round, to see that it is translated too"
)]

#[macro_use]
mod support;
#[macro_use]
mod samples;

mod atomic_vectors;
mod chains;
mod complex;
mod control;
mod ends;
mod enum_arrays;
mod glam_types;
mod halves;
mod hostile;
mod idioms;
mod items;
mod iterators;
mod limits;
mod lists;
mod many_fields;
mod molecules;
mod nalgebra_types;
mod numbers;
mod panics;
mod refusals;
mod rolled_copies;
mod simulations;
mod standard_types;
mod values;
