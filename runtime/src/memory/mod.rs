//! Devices, streams and allocations: who may touch which bytes when, and how many there may be.
//!
//! Every piece of work goes through [`Stream::submit`], which names what it reads and writes. That
//! alone keeps safe code from racing; borrows only make the order of results predictable.

mod allocation;
mod board;
mod budget;
mod device;
mod event;
mod mailbox;
mod panics;
mod retire;
mod staging;
mod stream;
#[cfg(test)]
mod tests;
mod timeline;
mod tracker;

pub(crate) use allocation::Allocation;
pub(crate) use budget::Evictable;
pub use budget::MemoryStats;
pub use device::Device;
pub(crate) use device::DeviceId;
pub use event::{Event, EventFuture};
pub(crate) use panics::{PANIC_NUMBERS, PANIC_RECORDS};
pub(crate) use retire::Tracked;
pub(crate) use staging::{BUFFER_BYTES, Buffer};
pub use stream::Stream;
pub(crate) use tracker::{Access, Tracker, Uses};
