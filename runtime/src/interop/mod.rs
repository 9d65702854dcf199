//! Passing columns to and from other libraries.

#[cfg(feature = "arrow")]
pub mod arrow;
#[cfg(feature = "cuda")]
mod cust;
#[cfg(feature = "dlpack")]
pub mod dlpack;
mod foreign;
mod loan;
#[cfg(feature = "mpi")]
pub mod mpi;
#[cfg(feature = "ndarray")]
pub mod ndarray;

pub use loan::Loan;
