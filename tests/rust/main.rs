//! Device code in Rust, on whichever backend `Device::new` opens. The oracle is the same code on the host.

#![forbid(unsafe_code)]

#[macro_use]
mod support;

mod chains;
mod control;
mod ends;
mod items;
mod iterators;
mod numbers;
mod panics;
mod refusals;
mod simulations;
mod values;
