//! The suite that runs on both backends: on whichever `Device::new` opens.

mod arrays;
#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "arrow")]
mod arrow_files;
mod beside_rust;
mod cache;
mod corpus;
mod derive;
#[cfg(feature = "dlpack")]
mod dlpack;
mod existing_source;
mod faults;
mod fft;
mod foreign;
mod graphs;
mod host_array;
mod kernels;
mod language;
mod lists;
mod machines;
mod model;
mod modules;
mod ndarray;
mod ops;
mod parameters;
mod passes;
mod pinned_vec;
mod pressure;
mod profiler;
mod released;
mod slices;
mod sorting;
mod streams;
mod support;
mod table;
mod textures;
mod transfers;
mod types;
mod views;
mod wide;
