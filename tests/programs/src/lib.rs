//! Device code for other crates to call. It knows `device-elt` under another name, and allows no warning.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, missing_debug_implementations, unreachable_pub, unused_qualifications)]
#![deny(unused_results, trivial_casts, elided_lifetimes_in_paths, clippy::pedantic)]

pub mod trace;
pub mod without_prelude;
